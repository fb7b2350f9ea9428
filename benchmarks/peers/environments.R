# Arguments: the peer (BGLR or bWGR), and a real trial's genotypes and phenotypes. It times one fit of all environments.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
markers <- length(scan(arguments[2], "", sep = ",", nlines = 1, quiet = TRUE)) - 1
table <- scan(arguments[2], c(list(""), rep(list(0), markers)), sep = ",", skip = 1, quiet = TRUE)
X <- do.call(cbind, table[-1])
rownames(X) <- table[[1]]

records <- read.csv(arguments[3], colClasses = c(id = "character"))
records <- records[records$id %in% rownames(X) & !is.na(records$yield), ]
trial <- if (is.null(records$set)) records$env else paste(records$env, records$set)
environment <- if (is.null(records$site)) records$env else records$site
Y <- tapply(records$yield - ave(records$yield, trial), list(records$id, environment), mean)

X <- X[rownames(Y), ]
X <- scale(X[, colMeans(is.na(X)) <= 0.5], scale = FALSE)
X[is.na(X)] <- 0
X <- X[, colSums(X^2) > 0]

time <- system.time(if (arguments[1] == "bWGR") {
  mrr(Y, X)
} else {
  K <- tcrossprod(X)
  term <- list(K = K / mean(diag(K)), model = "RKHS", Cov = list(type = "UN"))
  Multitrait(Y, list(term), resCov = list(type = "DIAG"), nIter = 3000, burnIn = 500, verbose = FALSE)
})
cat("\n", time[["elapsed"]], "\n")
