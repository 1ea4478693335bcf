# @package _global_
experiment: theorem1
