"""Rules of the uniformity analysis that only the Python API shows."""

from mirtool import api

COUNT = """
define amdgpu_ps i32 @count(i32 %own) {
top:
  br label %loop
loop:
  %i = phi i32 [ 0, %top ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %i, %own
  br i1 %done, label %out, label %loop
out:
  %late = add i32 %i, 1
  ret i32 %late
}
"""


def test_a_uniform_value_is_divergent_only_where_it_is_read_after_a_divergent_exit():
    function = api.parse(COUNT).function()
    result, values = api.uniformity(function), function.values
    assert not result.is_divergent(values["%i"])
    assert not result.is_divergent_use(values["%i"], values["%next"].definition)
    assert result.is_divergent_use(values["%i"], values["%late"].definition)
    assert result.is_divergent_use(values["%own"], values["%done"].definition)
