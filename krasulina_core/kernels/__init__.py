"""The compiled code that draws samples and takes steps.

Theorem 2 needs tens of millions of steps a trial, with the basin checked after each, so a step must cost
nanoseconds. A kernel is a function that numba compiles and Python calls. One call takes a block of trials
through many steps, and releases the GIL, so that threads can use every core.

Four choices make the steps fast:

- Algorithm 1 is taken in a form that needs no QR, and so costs a few passes over W.
- Vector instructions are written out, and not left to the compiler. A small W has too few entries to fill a
  vector, so there are two kernels for the one step: `narrow` for a small W, and `wide` for a large one.
- Samples arrive as compact draws, such as one bit for each sign, and are decoded inside the loop.
- A long run compiles a kernel for its own shape, in which every loop has a known length.

Seeded results depend on the order of the floating-point operations here, down to the last bit. Speed depends on
what LLVM can keep in registers. After a change to an inner loop, run `make benchmark` as well as the tests.

The files, each of which builds only on those above it:

    jit         the decorators that compile a function, and the cache of compiled code on disk
    simd        a vector of float64 for numba, with its operations
    generators  NumPy's random generators, compiled, with the same bits
    encodings   the forms of the draws, and how each is decoded into a sample
    linear      Gram–Schmidt and other linear algebra on a few rows
    states      copying and checking a compiled rule's state, whatever its parts are
    interface   what every rule is given to move trials: `StepInputs` and `BasinCheck`
    step        the formula of the step without QR, which the two kernels share
    narrow      the kernel for a small W: a vector holds the same entry of 16 trials
    wide        the kernel for a large W: a vector holds 8 neighbouring entries of one trial
    leaping     the flow and the noise of a leap, which stands for very many steps
    counting    multinomial counts and χ² numbers, of any size
    batching    the product of W with a mini-batch's covariance, and the step that uses it

The rules that call these kernels are in `algorithms`.
"""
