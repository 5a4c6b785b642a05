# Writes answers.json, the values that the tests expect, using only R's own model functions.
# Run from this folder: Rscript answers.R   (needs MASS, statmod and jsonlite)
library(splines)
library(MASS)

load_table <- function(name) {
  parts <- strsplit(name, "/")[[1]]
  table <- getExportedValue(parts[1], parts[2])
  # Python receives these columns as text, so their levels must be alphabetical here too.
  table[] <- lapply(table, function(x) if (is.factor(x)) factor(as.character(x)) else x)
  table
}

fitter <- function(case, table) {
  table$.weight <- if (is.null(case$weights)) 1 else table[[case$weights]]
  tight <- glm.control(epsilon = 1e-13, maxit = 200)
  function(formula) {
    arguments <- list(formula = formula, data = table, weights = quote(.weight))
    family <- if (is.null(case$family)) "gaussian" else case$family
    link <- if (is.null(case$link)) list() else list(link = case$link)
    switch(family,
      gaussian = do.call(lm, arguments),
      negative_binomial = do.call(glm.nb, c(arguments, list(control = tight))),
      do.call(glm, c(arguments, list(
        family = do.call(if (family == "gamma") "Gamma" else family, link), control = tight
      )))
    )
  }
}

describe <- function(model) {
  printed <- coef(summary(model))
  list(
    kept = I(attr(terms(model), "term.labels")), rows = nobs(model), deviance = deviance(model),
    aic = AIC(model), bic = BIC(model), estimate = I(unname(printed[, 1])),
    std_error = I(unname(printed[, 2])), p_value = I(unname(printed[, 4]))
  )
}

whole_model <- function(data, formula, ...) {
  case <- list(data = data, formula = formula, ...)
  table <- load_table(data)
  model <- fitter(case, table)(as.formula(formula))
  answer <- describe(model)
  answer$linear <- I(unname(predict(model)[1:5]))
  if (!inherits(model, "glm")) {
    if (is.null(model$offset)) { # what R does with an offset here depends on its version
      answer$r2 <- summary(model)$r.squared
      answer$adj_r2 <- summary(model)$adj.r.squared
    }
    for (kind in c("confidence", "prediction")) {
      answer[[kind]] <- unname(suppressWarnings(predict(model, table, interval = kind))[1:5, ])
    }
  }
  answer$null_deviance <- model$null.deviance
  if (!is.null(model$theta)) answer$theta <- model$theta
  c(case, list(answer = answer))
}

by_levels <- function(model, full, enter, stay, test) {
  steps <- list()
  move <- function(table, sign, pick, passes) {
    p <- table[-1, ncol(table)]
    if (!length(p) || !passes(p[pick(p)])) return(FALSE)
    term <- rownames(table)[-1][pick(p)]
    steps[[length(steps) + 1]] <<- list(
      action = if (sign == "+") "enter" else "remove", term = term,
      statistic = table[-1, ncol(table) - 1][pick(p)], p_value = p[pick(p)]
    )
    model <<- update(model, paste(". ~ .", sign, term))
    TRUE
  }
  repeat {
    if (!is.null(stay) && move(drop1(model, test = test), "-", which.max, \(p) p > stay)) next
    if (is.null(enter) || !length(add.scope(model, full))) break
    if (!move(add1(model, full, test = test), "+", which.min, \(p) p < enter)) break
  }
  list(model = model, steps = steps)
}

by_score <- function(model, full, method, penalty) {
  direction <- if (method == "bidirectional") "both" else method
  model <- step(model, list(upper = formula(full)), direction = direction, k = penalty, trace = 0)
  moves <- as.character(model$anova$Step[-1])
  steps <- lapply(moves, function(move) {
    list(action = if (startsWith(move, "+")) "enter" else "remove", term = substring(move, 3))
  })
  list(model = model, steps = steps)
}

selections <- function(data, formula, ..., scores = c("aic", "bic")) {
  case <- list(data = data, formula = formula, ...)
  table <- load_table(data)
  full <- terms(as.formula(formula), data = table, simplify = TRUE)
  table <- table[complete.cases(table[all.vars(formula(full))]), ]
  fit <- fitter(case, table)
  variables <- vapply(as.list(attr(full, "variables"))[-1], deparse1, "")
  empty <- reformulate(c("1", variables[attr(full, "offset")]), full[[2]])
  test <- if (isTRUE(case$family %in% c("binomial", "poisson"))) "LRT" else "F"
  results <- list()
  for (method in c("backward", "forward", "bidirectional")) {
    start <- fit(if (method == "backward") formula(full) else empty)
    levels <- list(enter = 0.1, stay = 0.15)[switch(method, backward = 2, forward = 1, 1:2)]
    runs <- list(by_levels(start, full, levels$enter, levels$stay, test))
    names(runs) <- paste0(names(levels), "=", levels, collapse = ", ")
    for (score in scores) {
      penalty <- if (score == "aic") 2 else log(nrow(table))
      runs[[sprintf('score="%s"', score)]] <- by_score(start, full, method, penalty)
    }
    for (rule in names(runs)) {
      model <- runs[[rule]]$model
      answer <- describe(model)[c("kept", "rows", "deviance", "aic")]
      results[[length(results) + 1]] <- c(case, list(
        directive = sprintf("%s(%s)", method, rule), answer = c(answer, runs[[rule]]["steps"])
      ))
    }
  }
  results
}

expansion <- function(right) {
  columns <- data.frame(y = 0, a = 0, b = 0, c = 0, d = 0)
  expanded <- terms(as.formula(paste("y ~", right)), data = columns)
  list(right = right, terms = I(attr(expanded, "term.labels")), intercept = attr(expanded, "intercept") == 1)
}

cars <- "datasets/mtcars"
births <- "MASS/birthwt"
birth_terms <- "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv"
claims <- "Claims ~ factor(District) + Group + Age + offset(log(Holders))"
answers <- list(
  version = R.version.string,
  expansions = lapply(c(
    ".", ". - b", ".^2", "(a + b + c)^2 - a:b", "(a + b + c)^3", "a * b * c", "a / b", "a / b / c",
    "a / (b + c)", "(a + b) / c", "b %in% a", "a + b %in% a", "c %in% (a + b)", "(a + b):(c + d)",
    "a - 1", "0 + a", "-1 + a", "a + 0 + 1", "a - 0", "1", "a:b + b:a + a", "d:a + a + d",
    "a * b - b", "a + b * c:d", ". * a", "a + log(a) * I(b^2)", "(a * b + c)^2", "-a + b"
  ), expansion),
  models = c(
    lapply(c(
      "mpg ~ wt * hp + I(qsec^2) + I(cyl^2)",
      "log(mpg) ~ log2(wt) + log10(hp) + log1p(am) + sqrt(disp) + exp(drat) + abs(qsec - 18)",
      "1/mpg ~ log(wt, 2) + log(hp, base = 10) + scale(disp) + scale(qsec, center = FALSE)",
      "mpg/wt ~ factor(cyl) + as.factor(gear) + C(factor(am))",
      "mpg^2 ~ relevel(factor(cyl), ref = '8') + relevel(factor(gear), 2)",
      "mpg ~ poly(hp, 3) + poly(wt, 2, raw = TRUE)",
      "mpg ~ bs(hp, df = 5) + bs(wt, knots = c(3), degree = 2)",
      "mpg ~ ns(hp, 3) + ns(wt, knots = c(2.5, 3.5), Boundary.knots = c(2, 5))",
      "mpg ~ cut(hp, 3) + cut(wt, c(-Inf, 2.62, 3.44, Inf)) + cut(qsec, c(0, 18, 30), right = FALSE)",
      "mpg ~ ifelse(hp > 150 & am == 0, wt, 0) + ifelse(cyl %in% c(4, 6), 'small', 'big') + I(qsec < 18 | vs != 1)",
      "mpg ~ I(wt - mean(wt)) + pmax(hp, 100) + I(carb %% 2) + I(-drat^2) + round(qsec)",
      "mpg ~ 0 + factor(cyl) + factor(am)",
      "mpg ~ wt + hp - 1",
      "mpg ~ factor(cyl):wt + factor(am):wt",
      "mpg ~ factor(cyl) / wt",
      "mpg ~ factor(cyl) * factor(gear)",
      "mpg ~ factor(am) + factor(am):factor(vs)",
      "mpg ~ wt + poly(wt, 2)",
      "mpg ~ factor(am) * poly(wt, 2)"
    ), function(formula) whole_model(cars, formula)),
    list(
      whole_model("datasets/iris", "log(Sepal.Length) ~ Species * Petal.Width + I(Species == 'setosa'):Sepal.Width"),
      whole_model("datasets/swiss", "Fertility ~ Agriculture + Catholic", weights = "Education"),
      whole_model(cars, "mpg ~ hp + offset(-3 * wt)", weights = "gear"),
      whole_model(births, birth_terms, family = "binomial"),
      whole_model(births, sub("low", "cbind(low, 1 - low)", birth_terms), family = "binomial", link = "probit", weights = "race"),
      whole_model(births, "low ~ age + smoke + offset(-lwt / 100)", family = "binomial", link = "cloglog"),
      whole_model(births, "low ~ 0 + factor(race) + lwt", family = "binomial"),
      whole_model("datasets/esoph", "cbind(ncases, ncontrols) ~ alcgp + tobgp", family = "binomial"),
      whole_model("MASS/menarche", "Menarche/Total ~ Age", family = "binomial", link = "probit", weights = "Total"),
      whole_model("MASS/Insurance", claims, family = "poisson"),
      whole_model("MASS/Insurance", claims, family = "quasipoisson", weights = "Holders"),
      whole_model("datasets/quakes", "stations ~ mag + log(depth)", family = "poisson", weights = "depth"),
      whole_model("MASS/quine", "Days ~ Eth * Age + Lrn", family = "negative_binomial"),
      whole_model("MASS/epil", "y ~ trt + age + offset(log(base))", family = "negative_binomial", weights = "period"),
      whole_model(cars, "mpg ~ wt + factor(cyl) + offset(-log(hp) / 4)", family = "gamma", link = "log", weights = "gear"),
      whole_model(cars, "mpg ~ wt + hp", family = "gamma", link = "inverse")
    )
  ),
  selections = c(
    selections("MASS/cement", "y ~ ."),
    selections("MASS/Boston", "log(medv) ~ ."),
    selections("MASS/UScrime", "y ~ ."),
    selections(cars, "mpg ~ (wt + qsec + factor(vs))^2 + factor(gear) + ns(hp, 2) + drat"),
    selections("datasets/airquality", "log(Ozone) ~ Solar.R + Wind * Temp + factor(Month) + Day"),
    selections("MASS/quine", "log1p(Days) ~ (Eth + Sex + Age + Lrn)^2"),
    selections("datasets/swiss", "Fertility ~ . - Education", weights = "Education"),
    selections(cars, "mpg ~ hp + qsec + drat + am + offset(-3 * wt)"),
    selections(births, birth_terms, family = "binomial"),
    selections(births, birth_terms, family = "binomial", link = "probit"),
    selections(births, birth_terms, family = "binomial", link = "cloglog"),
    selections("MASS/Pima.tr", "type ~ .", family = "binomial"),
    selections("datasets/esoph", "cbind(ncases, ncontrols) ~ alcgp * tobgp", family = "binomial"),
    selections("MASS/Insurance", claims, family = "poisson"),
    selections("MASS/quine", "Days ~ (Eth + Sex + Age)^2 + Lrn", family = "quasipoisson", scores = NULL),
    selections("MASS/UScrime", "y ~ .", family = "gamma", link = "log", scores = NULL),
    selections(cars, "mpg ~ .", family = "gamma", link = "inverse", scores = NULL)
  ),
  negative_binomial_path = local({
    model <- glm.nb(Days ~ (Eth + Sex + Age)^2 + Lrn, load_table("MASS/quine"))
    I(stepAIC(model, trace = 0)$anova$Step[-1] |> as.character())
  }),
  one_step_tests = local({
    table <- load_table(births)
    model <- glm(low ~ lwt + factor(race), binomial, table, control = glm.control(epsilon = 1e-14))
    race <- 3:4
    I(c(
      add1(model, ~ . + smoke, test = "Rao")["smoke", "Rao score"],
      drop(coef(model)[race] %*% solve(vcov(model)[race, race], coef(model)[race]))
    ))
  }),
  functions = local({
    table <- list(
      x = c(0.15, 0.25, 0.35, 2.675, -1.005, 2.5, 1234.5, 0.285),
      k = c(10, 20, 50, 1000, 2, 8, 50, 20)
    )
    texts <- c(
      "round(x)", "round(x, 1)", "round(x, 2)", "round(5 * k, -2)", "floor(log(k, 10))",
      "ceiling(log(2^k, 2))", "as.numeric(factor(k))", "as.numeric(ordered(k))", "as.integer(x)",
      "as.numeric(as.character(factor(k)))", "as.numeric(relevel(factor(k), ref = 2))",
      "as.numeric(cut(k, c(0, 5, 6, 30, Inf)))", "cut(k, 3, labels = FALSE)", "pmin(x, k, 1)",
      "as.numeric(factor(k > 9, ordered = TRUE))", "I(k %in% seq(from = 10, to = 30, by = 10)) * 1"
    )
    lapply(texts, function(text) c(table, list(text = text, value = as.numeric(eval(str2lang(text), table)))))
  }),
  tweedie = lapply(
    list(
      list(data = "MASS/quine", formula = "Days ~ Eth + Sex + Age + Lrn", power = 1.5),
      list(data = "MASS/Insurance", formula = "Claims ~ factor(District) + offset(log(Holders))", power = 1.1),
      list(data = "MASS/Boston", formula = "zn ~ dis + lstat", power = 1.7, weights = "rm")
    ),
    function(case) {
      table <- load_table(case$data)
      table$.weight <- if (is.null(case$weights)) 1 else table[[case$weights]]
      fit <- glm(as.formula(case$formula), statmod::tweedie(case$power, 0), table, .weight,
        control = glm.control(epsilon = 1e-15, maxit = 500)
      )
      c(case, list(answer = list(
        deviance = deviance(fit), null_deviance = fit$null.deviance,
        estimates = unname(coef(fit)), errors = unname(sqrt(diag(vcov(fit))))
      )))
    }
  ),
  f_tails = lapply(
    list(c(2500, 1, 9997), c(900, 7, 5000), c(1e30, 2, 30), c(40, 200, 1e5), c(3, 2, 10)),
    function(x) c(x, pf(x[1], x[2], x[3], lower.tail = FALSE, log.p = TRUE))
  ),
  chi_squared_tails = lapply(
    list(c(3000, 1), c(2000, 50), c(9000, 3000), c(4, 3)),
    function(x) c(x, pchisq(x[1], x[2], lower.tail = FALSE, log.p = TRUE))
  )
)

# A line per case keeps the file's diffs readable.
as_json <- function(x) jsonlite::toJSON(x, auto_unbox = TRUE, digits = I(13), na = "null")
sections <- vapply(names(answers), function(name) {
  value <- answers[[name]]
  body <- if (is.list(value)) sprintf("[\n%s\n]", paste(sapply(value, as_json), collapse = ",\n")) else as_json(value)
  sprintf('"%s": %s', name, body)
}, "")
writeLines(c("{", paste(sections, collapse = ",\n"), "}"), "answers.json")
