# Reads a simulated population into X and y. The other scripts source it, and time only what comes after.
arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
m <- as.integer(arguments[3])
X <- matrix(as.numeric(readBin(paste0(arguments[1], ".int8"), "integer", n * m, size = 1)), n, m)
y <- read.delim(paste0(arguments[1], ".tsv"))$y
seconds <- function(work) system.time(work)[["elapsed"]]
report <- function(...) cat("\n", format(c(...), digits = 10), "\n")
