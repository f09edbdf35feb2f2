import model
import support
import torch


def setup(rows, columns):
    global target
    target = support.build(model.load({'rows': rows, 'columns': columns}), 'Model', ['gain'])


def baseline(x, gain):
    return support.call(target, [x], {'gain': gain})
