# Makes workspace.RData: the table of tests/file_cases.py as a grouped tibble, among other objects.
fixations <- tibble::tibble(
  subject = c("007", "007", "007", "7", "Zo\u00eb"),
  trial = c(1L, 1L, 1L, 1L, 2L),
  rt = c(1782L, 1782L, 1782L, 900L, NA),
  choice = factor(c("left", "left", "left", "right", NA), c("right", "left")),
  value_left = c(1.1, 1.1, 1.1, -4, 4),
  value_right = c(7, 7, 7, 2, 2),
  gaze = c("right", NA, "left", "right", "right"),
  duration = c(318, 40, 1160, 650.5, 650),
  cond = factor(c(1, 1, 1, 2, 2)),
  day = as.Date("2024-01-31") + c(0, 0, 0, 1, 1),
  pupil = c(3.5, NA, 3.25, 4, 4),
  samples = as.list(1:5)
) |> dplyr::group_by(subject)
people <- data.frame(subject = c("007", "7"), age = 20:21)
model <- lm(duration ~ trial, fixations)
save(fixations, people, model, file = "workspace.RData")
