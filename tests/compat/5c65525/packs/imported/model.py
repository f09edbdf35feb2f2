"""The imported source, as a function of its sizes."""

def load(_sizes):
    import torch
    _device = torch.get_default_device().type
    "A module with a weight, in KernelBench's form."
    import torch
    rows = _sizes['rows']
    columns = _sizes['columns']

    class Model(torch.nn.Module):

        def __init__(self, columns):
            super().__init__()
            self.gain = torch.nn.Parameter(torch.randn(columns))

        def forward(self, x):
            return (x * self.gain).relu()

    def get_inputs():
        return [torch.randn(rows, columns)]

    def get_init_inputs():
        return [columns]
    return locals()
