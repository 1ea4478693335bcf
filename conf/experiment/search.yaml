# @package _global_
experiment: search
search:
  claims: null
  problems: null
