"""Update rules: what one step does to a trial's state.

    rule         `Rule`, the base class, and the loop that moves trials in Python
    compiled     `CompiledRule`, whose methods numba compiles into such a loop
    batched      `BatchRule`, whose step takes a mini-batch
    krasulina    Algorithm 1, Oja's rule and GROUSE, which run on the two step kernels; `krasulina_update`
    competitors  implicit Krasulina, VR-PCA and batch PCA
    adaptive     only a name that pickled estimators refer to

The compiled code that these build on is in `kernels`.
"""
