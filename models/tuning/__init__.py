"""Steps before any method, marker selection and parameter search, which see a fit's training plants alone."""
