# The published form: H = f([X 1] W), and output weights ginv(H) y.
source(file.path(Sys.getenv("PEERS"), "population.R"))
hidden <- as.integer(arguments[4])
elm <- function() {
  W <- matrix(runif((m + 1) * hidden, -1, 1), m + 1)
  MASS::ginv(1 / (1 + exp(-cbind(X - 1, 1) %*% W))) %*% y
}
report(median(replicate(5, seconds(elm()))))
