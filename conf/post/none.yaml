# @package _global_
# Nothing follows the decoder
post: null
