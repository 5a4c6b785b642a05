# Writes lasso.json, the lasso paths that the tests expect.
# Run from this folder: Rscript lasso.R   (needs glmnet, MASS, statmod and jsonlite)
library(glmnet)
glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-15, mxitnr = 1000)

lasso <- function(data, formula, penalty, alpha = 1, family = "gaussian", ...) {
  case <- list(data = data, formula = formula, penalty = penalty, alpha = alpha, family = family, ...)
  parts <- strsplit(data, "/")[[1]]
  table <- getExportedValue(parts[1], parts[2])
  if (!is.null(case$rows)) table <- head(table, case$rows)
  frame <- model.frame(as.formula(formula), table)
  intercept <- attr(terms(frame), "intercept") == 1
  x <- model.matrix(terms(frame), frame)
  if (intercept) x <- x[, -1]
  y <- model.response(frame)
  offset <- model.offset(frame)
  named <- c(case$weights, case$frequencies)
  weights <- if (is.null(named)) rep(1, length(y)) else table[[named]]
  theta <- if (family == "negative_binomial") {
    MASS::glm.nb(as.formula(formula), table, control = glm.control(1e-13, 200))$theta
  }
  distribution <- switch(family,
    gamma = Gamma(case$link),
    negative_binomial = MASS::negative.binomial(theta),
    tweedie = statmod::tweedie(case$power, 0),
    do.call(family, as.list(c(link = case$link)))
  )
  is_built_in <- family %in% c("gaussian", "binomial", "poisson") && is.null(case$link)
  fit <- function(...) {
    glmnet(x, y, if (is_built_in) family else distribution, weights, offset, alpha,
      intercept = intercept, penalty.factor = 1 * !colnames(x) %in% case$keep,
      thresh = 1e-22, maxit = 1e8, ...
    )
  }
  usual <- fit()$lambda
  penalties <- c(usual[usual > penalty], penalty)
  estimates <- as.matrix(coef(fit(lambda = penalties)))
  linear <- cbind(1, x) %*% estimates + if (is.null(offset)) 0 else offset
  means <- distribution$linkinv(linear)
  deviance <- apply(means, 2, function(mean) sum(distribution$dev.resids(y, mean, weights)))
  last <- length(penalties)
  aic <- distribution$aic(y, rep(1, length(y)), means[, last], weights, deviance[last])
  # The order of entries and exits, from penalties too close for two to share one.
  fine <- exp(seq(log(usual[1] * 1.001), log(penalty), length.out = if (is_built_in) 20000 else 1500))
  inside <- as.matrix(fit(lambda = fine)$beta != 0)
  changes <- which(inside[, -1] != inside[, -length(fine)], arr.ind = TRUE)
  stopifnot(!anyDuplicated(changes[, 2]))
  shown <- unique(c(seq(2, last, by = 8), last))
  c(case, list(answer = list(
    kept = I(colnames(x)[estimates[-1, last] != 0]),
    steps = I(paste(ifelse(inside[changes], "remove", "enter"), colnames(x)[changes[, 1]])),
    penalties = I(penalties), deviance = I(unname(deviance)), shown = I(shown - 1),
    estimates = unname(t(estimates[if (intercept) TRUE else -1, shown])),
    # R counts an estimated dispersion in the family's own AIC.
    log_likelihood = (family %in% c("gaussian", "gamma")) - aic / 2
  )))
}

births <- "low ~ age + lwt + smoke + ptl + ht + ui + ftv"
quakes <- "stations ~ lat + long + depth + mag"
cases <- list(
  lasso("datasets/mtcars", "mpg ~ .", 0.02),
  lasso("MASS/Boston", "medv ~ .", 0.1),
  lasso("MASS/Boston", "log(medv) ~ .", 0.03, alpha = 0.4),
  lasso("datasets/swiss", "Fertility ~ Agriculture + Examination + Education + Catholic", 1.5,
    weights = "Infant.Mortality"
  ),
  lasso("MASS/UScrime", "y ~ .", 30, alpha = 0.7, keep = I(c("Pop", "Time"))),
  lasso("MASS/UScrime", "y ~ .", 25, rows = 14),
  lasso("datasets/mtcars", "mpg ~ 0 + disp + hp + drat + wt + qsec", 0.3),
  lasso("datasets/mtcars", "mpg ~ disp + hp + drat + qsec + offset(-2 * wt)", 0.4, alpha = 0.5),
  lasso("MASS/birthwt", births, 0.03, family = "binomial"),
  lasso("MASS/birthwt", births, 0.05, alpha = 0.5, family = "binomial", frequencies = "race", keep = I("ftv")),
  lasso("MASS/birthwt", births, 0.05, family = "binomial", link = "probit"),
  lasso("MASS/birthwt", births, 0.04, family = "binomial", link = "cloglog"),
  lasso("datasets/quakes", quakes, 0.8, family = "poisson"),
  lasso("MASS/epil", "y ~ age + V4 + period + lbase + offset(log(base))", 0.15, family = "poisson"),
  lasso("datasets/quakes", quakes, 0.2, family = "negative_binomial"),
  lasso("MASS/Boston", "medv ~ .", 0.01, family = "gamma", link = "log"),
  lasso("datasets/mtcars", "mpg ~ disp + hp + drat + wt + qsec", 0.5, family = "gamma", link = "inverse"),
  lasso("MASS/epil", "y ~ age + V4 + period + lbase", 0.08, family = "tweedie", power = 1.5)
)

lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = I(11), na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "lasso.json")
