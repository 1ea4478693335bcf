_target_: conjectures.named
name: null
