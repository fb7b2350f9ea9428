# Runs gaston's Wald scan on the families of inputs/, with the whole kinship and with each chromosome left out.
# Run `Rscript record_scan.R` in this folder. gaston fits the variances anew for every marker.
calls <- as.matrix(read.csv("inputs/scan_calls.csv"))
traits <- read.csv("inputs/scan_traits.csv")
chromosomes <- read.csv("inputs/scan_map.csv")$chromosome
centred <- scale(calls, scale = FALSE)

p_values <- function(codes, in_kinship) {
  spectrum <- eigen(tcrossprod(centred[, in_kinship]) / sum(in_kinship), symmetric = TRUE)
  markers <- gaston::as.bed.matrix(unname(codes))
  markers@snps$chr <- 1L
  tests <- gaston::association.test(markers, traits$y, cbind(1, traits$height), method = "lmm", test = "wald",
                                    eigenK = spectrum, tol = 1e-7)
  2 * pt(-abs(tests$beta / tests$sd), nrow(calls) - 3)
}
left_out <- function(codes) {
  unsplit(lapply(sort(unique(chromosomes)), function(one) p_values(codes[, chromosomes == one], chromosomes != one)),
          chromosomes)
}
table <- data.frame(whole = p_values(calls, chromosomes > 0), left_out = left_out(calls),
                    left_out_dominant = left_out(pmin(calls, 1L)))
write.csv(signif(table, 6), "outputs/gaston_scan.csv", row.names = FALSE, quote = FALSE)
