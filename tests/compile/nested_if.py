"""A valid model that ONNX Runtime crashes on while it folds constants. It computes y = 2144 * x.

Two nested Ifs are inlined in the first pass. A third inside them, whose condition is known only in the next
pass, still points into a branch that has been freed by then.
"""

from harness import write_model

CAPTURED = [f"v{i}" for i in range(64)]
CHAIN = "\n".join(
    f"{value} = Add({last}, x)" for value, last in zip(CAPTURED, ["x", *CAPTURED], strict=False)
)

TEXT = f"""
nested_if (float[4] x) => (float[4] y) <bool yes = {{1}}, int64 one = {{1}}, int64[1] axis = {{0}}> {{
  late = If(yes) <
    then_branch = rank1 () => (float[4] a) {{ a = Neg(x) }},
    else_branch = rank2 () => (float[1,4] b) {{ b = Unsqueeze(x, axis) }}>
  y = If(yes) <
    then_branch = outer () => (float[4] c) {{
      c = If(yes) <
        then_branch = middle () => (float[4] d) {{
          {CHAIN}
          dims = Shape(late)
          rank = Size(dims)
          flat = Equal(rank, one)
          d = If(flat) <
            then_branch = inner () => (float[4] e) {{ e = Sum({", ".join(CAPTURED)}) }},
            else_branch = inner_else () => (float[4] f) {{ f = Neg(x) }}>
        }},
        else_branch = middle_else () => (float[4] g) {{ g = Identity(x) }}>
    }},
    else_branch = outer_else () => (float[4] h) {{ h = Identity(x) }}>
}}
"""


def write_nested_if(path):
    return write_model(path, TEXT, opset=16)
