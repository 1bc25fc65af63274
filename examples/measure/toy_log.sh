#!/bin/sh
# Prints ten minutes of made-up requests, about 100 a second, with lengths that suit the toy model.
awk 'function draw() { seed = seed * 16807 % 2147483647; return seed / 2147483647 }
BEGIN {
  seed = 1
  print "timestamp,prompt_tokens,output_tokens"
  for (t = 0; t < 600; t -= log(draw()) / (100 + 30 * sin(t / 100)))
    printf "%.4f,%d,%d\n", 1790812800 + t, 40 - 160 * log(draw()), 8 - 24 * log(draw())
}'
