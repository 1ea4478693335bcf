defaults: [spectrum, _self_]
d: 10
