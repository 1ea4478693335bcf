# @package _global_
experiment: dimension
dimension:
  values: [10, 100, 1000]
