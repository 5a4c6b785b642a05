# Times one peer on one table and prints its answer as JSON. Usage: Rscript peers.R JOB.json
# The line "ready" starts the caller's clock, once packages are loaded and the table is read.
need <- function(package) {
  if (!suppressMessages(requireNamespace(package, quietly = TRUE))) {
    cat("not installed\n")
    quit()
  }
}
need("jsonlite")
job <- jsonlite::fromJSON(commandArgs(TRUE))
columns <- file(job$columns, "rb")
table <- list2DF(sapply(as.character(job$names), simplify = FALSE, function(name) {
  values <- readBin(columns, "double", job$rows)
  levels <- job$levels[[name]]
  if (is.null(levels)) values else factor(levels[values], levels)
}))
close(columns)

penalty <- function(score) if (score == "bic") log(nrow(table)) else 2
described <- function(model) {
  deviance <- if (inherits(model, "coxph")) -2 * c(logLik(model)) else deviance(model)
  list(deviance = deviance, kept = I(labels(terms(model))))
}
Surv <- function(...) survival::Surv(...)

# Written out as a call, which step() and update() can evaluate again.
fit <- function(formula, family = "gaussian") {
  eval(switch(family,
    gaussian = bquote(lm(.(formula), table)),
    negative_binomial = bquote(MASS::glm.nb(.(formula), table)),
    cox = bquote(survival::coxph(.(formula), table)),
    ordinal = bquote(MASS::polr(.(formula), transform(table, y = ordered(y)))),
    multinomial = bquote(nnet::multinom(.(formula), table, trace = FALSE, maxit = 500)),
    gamma = bquote(glm(.(formula), Gamma("log"), table)),
    bquote(glm(.(formula), .(family), table))
  ), globalenv())
}

stepper <- function(search) function(method, score, family = "gaussian", scope = "y ~ .") function() {
  full <- formula(terms(as.formula(scope, globalenv()), data = table))
  direction <- if (method == "bidirectional") "both" else method
  start <- fit(if (method == "backward") full else update(full, . ~ 1), family)
  model <- search(start, full, direction = direction, k = penalty(score), trace = 0)
  c(described(model), list(steps = I(as.character(model$anova$Step[-1]))))
}

# leaps walks a whole path. This gives the place on it, from 1 for no term, where a method stops.
stopping_place <- function(rss, method, score, level) {
  rows <- nrow(table)
  size <- seq_along(rss)
  if (is.null(score)) {
    df <- rows - size[-1]
    helps <- pf(-diff(rss) / rss[-1] * df, 1, df, lower.tail = FALSE) < level
  } else {
    scores <- rows * log(rss) + size * penalty(score)
    if (method == "all_possible") return(which.min(scores))
    helps <- diff(scores) < 0
  }
  if (method == "backward") max(0, which(helps)) + 1 else min(which(c(!helps, TRUE)))
}

# Each takes the job's arguments, does any untimed preparation, and gives the work to time.
peers <- list(
  terms = function(formula) function() {
    list(terms = I(labels(terms(as.formula(formula), data = table))))
  },
  lm = function() function() described(fit(y ~ .)),
  step = stepper(step),
  stepAIC = function(...) {
    need("MASS")
    stepper(MASS::stepAIC)(...)
  },
  drop1 = function() function() list(terms = nrow(drop1(fit(y ~ .), test = "F")) - 1),
  `drop1 loop` = function(family, level) function() {
    model <- fit(y ~ ., family)
    repeat {
      tests <- suppressWarnings(drop1(model, test = "F"))[-1, ]
      if (!any(tests$`Pr(>F)` > level)) return(described(model))
      model <- update(model, paste(". ~ . -", rownames(tests)[which.max(tests$`Pr(>F)`)]))
    }
  },
  leaps = function(method, score = NULL, level = NULL) {
    need("leaps")
    function() {
      path <- if (method == "all_possible") "exhaustive" else method
      rss <- leaps::regsubsets(y ~ ., table, nvmax = ncol(table) - 1, method = path, really.big = TRUE)$ress[, 1]
      list(deviance = rss[stopping_place(rss, method, score, level)])
    }
  },
  `leaps loop` = function(size) {
    need("leaps")
    function() {
      x <- as.matrix(table[setdiff(names(table), c("y", "fold"))])
      misses <- unlist(lapply(unique(table$fold), function(fold) {
        out <- table$fold == fold
        slopes <- coef(leaps::regsubsets(x[!out, ], table$y[!out], nvmax = size, method = "forward"), size)
        table$y[out] - cbind(1, x[out, names(slopes)[-1]]) %*% slopes
      }))
      list(rmse = sqrt(mean(misses^2)))
    }
  },
  cv.glmnet = function(family, penalty) {
    need("glmnet")
    x <- as.matrix(table[names(table) != "y"])
    slopes <- glmnet::glmnet(x, table$y, family, lambda = penalty, thresh = 1e-14)$beta
    function() {
      glmnet::cv.glmnet(x, table$y, family = family)
      list(kept = I(colnames(x)[slopes[, 1] != 0]))
    }
  },
  lmSubsets = function(score) {
    need("lmSubsets")
    function() list(deviance = deviance(lmSubsets::lmSelect(y ~ ., table, penalty = penalty(score))))
  },
  olsrr = function(method, level = NULL) {
    need("olsrr")
    function() {
      model <- lm(y ~ ., table)
      switch(method,
        backward = described(olsrr::ols_step_backward_p(model, level)$model),
        forward = described(olsrr::ols_step_forward_p(model, level)$model),
        bidirectional = described(olsrr::ols_step_both_p(model, level, level)$model),
        all_possible = list(aic = min(olsrr::ols_step_best_subset(model)$metrics$aic))
      )
    }
  },
  predict = function(fitted_rows, interval) {
    model <- lm(y ~ ., head(table, fitted_rows))
    function() list(squares = I(colMeans(as.matrix(predict(model, table, interval = interval))^2)))
  }
)

work <- do.call(peers[[job$peer]], as.list(job$arguments))
cat("ready\n")
flush(stdout())
times <- c()
while (sum(times) < 1 && length(times) < 10) {
  start <- Sys.time() # system.time() rounds to milliseconds
  answer <- work()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
cat(jsonlite::toJSON(list(seconds = min(times), answer = answer), auto_unbox = TRUE, digits = NA))
