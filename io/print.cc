#include "mxref/io/print.h"

#include <algorithm>
#include <map>
#include <vector>

#include "mxref/numerics/element_text.h"

namespace mxref {
namespace {

// How many indices are shown at the start and at the end of an axis.
struct Window {
  std::int64_t head = 0;
  std::int64_t tail = 0;
};

std::vector<Window> ChooseWindows(const Tensor& tensor,
                                  const PrintOptions& options) {
  std::vector<Window> windows;
  for (const std::int64_t size : tensor.shape()) windows.push_back({size, 0});
  std::int64_t shown = tensor.size();
  const auto narrow = [&shown](Window& window, Window narrower) {
    const std::int64_t before = window.head + window.tail;
    if (narrower.head + narrower.tail >= before) return;
    shown = shown / before * (narrower.head + narrower.tail);
    window = narrower;
  };
  if (shown <= options.max_elements) return windows;
  const std::int64_t edge = std::max<std::int64_t>(options.edge_elements, 1);
  for (Window& window : windows) narrow(window, {edge, edge});
  // With many axes even the edges are too much, and the outer axes give way.
  for (const Window narrower : {Window{1, 1}, Window{1, 0}}) {
    for (std::int64_t axis = 0; axis + 2 < tensor.rank(); ++axis) {
      if (shown > options.max_elements) narrow(windows[axis], narrower);
    }
  }
  return windows;
}

class Printer {
 public:
  Printer(const Tensor& tensor, const PrintOptions& options)
      : tensor_(tensor),
        codes_(options.codes),
        windows_(ChooseWindows(tensor, options)) {}

  std::string Print() {
    List(0, 0);  // Finds the widest element.
    return List(0, 0);
  }

 private:
  std::string Element(std::int64_t position) {
    std::string& text = elements_[position];
    if (text.empty()) {
      text = codes_ ? ElementBitsToString(tensor_, position)
                    : ElementToString(tensor_, position);
    }
    width_ = std::max(width_, text.size());
    return std::string(tensor_.rank() > 1 ? width_ - text.size() : 0, ' ') +
           text;
  }

  // `outer` is the row-major position within the axes before `axis`.
  std::string List(std::int64_t axis, std::int64_t outer) {
    if (axis == tensor_.rank()) return Element(outer);
    const std::int64_t size = tensor_.shape()[axis];
    const std::int64_t inner_axes = tensor_.rank() - axis - 1;
    const std::string separator =
        inner_axes == 0
            ? ", "
            : (inner_axes == 1 ? ",\n" : ",\n\n") + std::string(axis + 1, ' ');
    const Window window = windows_[axis];
    std::string text = "[";
    for (std::int64_t i = 0; i < size; ++i) {
      if (i > 0) text += separator;
      if (i == window.head) {
        text += "...";
        i = size - window.tail - 1;
      } else {
        text += List(axis + 1, outer * size + i);
      }
    }
    return text + "]";
  }

  const Tensor& tensor_;
  bool codes_;
  std::vector<Window> windows_;
  std::map<std::int64_t, std::string> elements_;
  std::size_t width_ = 0;
};

}  // namespace

std::string TensorToString(const Tensor& tensor, const PrintOptions& options) {
  return tensor.size() == 0 ? "[]" : Printer(tensor, options).Print();
}

}  // namespace mxref
