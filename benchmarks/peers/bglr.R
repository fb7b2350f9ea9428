# Arguments after the population's: the model, the response type, iterations, thinning and the seed.
# With a thinning of 0 it only times. Otherwise it writes the draws of the genomic values and the residual variance.
source(file.path(Sys.getenv("PEERS"), "population.R"))
suppressMessages(library(BGLR))
set.seed(as.integer(arguments[8]))
X[X < 0] <- NA
X <- scale(X, scale = FALSE)
X[is.na(X)] <- 0
iterations <- as.integer(arguments[6])
thin <- as.integer(arguments[7])
prefix <- paste0(arguments[1], "_")
term <- list(X = X, model = arguments[4], saveEffects = thin > 0, storageMode = "single")
time <- seconds(BGLR(y, arguments[5], ETA = list(term), nIter = iterations, burnIn = iterations / 5,
                     thin = if (thin > 0) thin else 5, saveAt = prefix, verbose = FALSE))
if (thin > 0) {
  effects <- readBinMat(paste0(prefix, "ETA_1_b.bin"), storageMode = "single")
  residual <- tail(scan(paste0(prefix, "varE.dat"), quiet = TRUE), nrow(effects))
  writeBin(as.vector(rbind(tcrossprod(X, effects), residual)), paste0(prefix, "draws"))
}
report(time)
