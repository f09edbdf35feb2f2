def chosen(logits, target):
    return logits.gather(1, target[:, None])[:, 0]


def reference(logits, target):
    return logits.logsumexp(1) - chosen(logits, target)


def scale(logits, target, loss_expected):
    # The two terms may cancel. The relative error of the sum becomes an absolute error of its logarithm.
    logit = chosen(logits, target)
    return 4 + (loss_expected + logit).abs() + logit.abs()
