# Kinships and additive-dominance REML. The last figure is the time of `lmm.aireml` alone.
source(file.path(Sys.getenv("PEERS"), "population.R"))
suppressMessages(library(gaston))
p <- colMeans(X) / 2
building <- seconds({
  U <- sweep(X, 2, 2 * p)
  S <- sweep((X == 1) + sweep(X, 2, 2 * p - 1, "*"), 2, 2 * p^2)
  K <- list(tcrossprod(U) / sum(2 * p * (1 - p)), tcrossprod(S) / sum((2 * p * (1 - p))^2))
})
fitting <- seconds(fit <- lmm.aireml(y, K = K, verbose = FALSE))
report(fit$tau, fit$sigma2, building, fitting)
