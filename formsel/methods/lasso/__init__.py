"""The group lasso and the elastic net, over whole terms."""
