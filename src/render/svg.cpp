#include "render/svg.h"

#include <fmt/format.h>

#include <cassert>

#include "capplan/util/encoding.h"
#include "render/axis.h"
#include "render/escape.h"

namespace capplan {
namespace {

// Vertical positions are in pixels from the top. A horizontal `position` runs from 0 at the left to 1 at the right.

/// The height below a plot for its tick labels and the name of its axis.
constexpr double kAxisHeight = 44;

std::string escape_svg_text(std::string_view text) { return escape_html(printable(text)); }

std::string draw_label(double position, double y, std::string_view anchor, std::string_view text,
                       std::string_view attributes = "") {
  return fmt::format("<text x=\"{:.2f}%\" y=\"{:.0f}\" text-anchor=\"{}\"{}>{}</text>\n", 100 * position, y, anchor,
                     attributes, escape_svg_text(text));
}

std::string draw_vertical_line(double position, double top, double bottom, std::string_view css_class) {
  return fmt::format("<line class=\"{0}\" x1=\"{1:.2f}%\" x2=\"{1:.2f}%\" y1=\"{2:.0f}\" y2=\"{3:.0f}\"/>\n", css_class,
                     100 * position, top, bottom);
}

std::string_view choose_grid_class(const Axis::Tick& tick) { return tick.value == 0 ? "zero" : "grid"; }

std::string draw_horizontal_axis(const Axis& axis, const std::string& name, double top, double bottom) {
  // A centred label further right than this would be cut off.
  constexpr double kRightEdge = 0.97;
  std::string svg;
  for (const Axis::Tick& tick : axis.ticks) {
    const double position = axis.locate(tick.value);
    svg += draw_vertical_line(position, top, bottom, choose_grid_class(tick));
    svg += draw_label(position, bottom + 16, position > kRightEdge ? "end" : "middle", tick.label);
  }
  if (!name.empty()) svg += draw_label(0.5, bottom + 36, "middle", name);
  return svg;
}

std::string wrap_in_figure(const std::string& title, const std::string& legend, std::string_view css_class,
                           double height, const std::string& svg) {
  return fmt::format(
      "<figure><figcaption>{0}</figcaption>{1}\n<div class=\"{2}\"><svg role=\"img\" aria-label=\"{0}\" width=\"100%\" "
      "height=\"{3:.0f}\">\n{4}</svg></div></figure>\n",
      escape_svg_text(title), legend, css_class, height, svg);
}

std::string choose_line_class(const LineChart& chart, size_t line) {
  constexpr size_t kColours = 4;
  const bool is_dashed = chart.lines[line].style == LineChart::Style::kDashed;
  return fmt::format("c{}{}", chart.lines[line].colour.value_or(line) % kColours, is_dashed ? " dashed" : "");
}

std::string draw_legend(const LineChart& chart, const std::string& note = "") {
  if (chart.lines.size() < 2) return "";

  std::string legend = "<div class=\"key\">";
  for (size_t i = 0; i < chart.lines.size(); ++i) {
    legend += fmt::format("<span><i class=\"{}\"></i>{}</span>", choose_line_class(chart, i),
                          escape_svg_text(chart.lines[i].name));
  }
  if (!note.empty()) legend += fmt::format("<span>{}</span>", escape_svg_text(note));
  return legend + "</div>";
}

/// The room that a line chart gets, and how many labels fit in it.
struct PlotSize {
  double top;
  double height;
  int horizontal_labels;
  int vertical_steps;
};

/// The area of a line chart, with its two axes.
struct Plot {
  PlotSize size;
  Axis horizontal;
  Axis vertical;

  [[nodiscard]] double bottom() const { return size.top + size.height; }
  [[nodiscard]] double y(double value) const { return size.top + size.height * (1 - vertical.locate(value)); }
};

/// Chooses axes that hold all the chart's points. Returns nothing for fewer than two points.
std::optional<Plot> lay_out_plot(const LineChart& chart, const PlotSize& size) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const LineChart::Line& line : chart.lines) {
    for (const auto& [x, y] : line.points) {
      xs.push_back(x);
      ys.push_back(y);
    }
  }
  if (xs.size() < 2) return std::nullopt;

  Plot plot{.size = size, .vertical = make_number_axis(0, std::ranges::max(ys), size.vertical_steps)};
  if (chart.x_is_time) {
    plot.horizontal = make_time_axis(std::ranges::min(xs), std::ranges::max(xs), size.horizontal_labels);
  } else if (chart.x_is_logarithmic) {
    plot.horizontal = make_logarithmic_axis(std::ranges::min(xs), std::ranges::max(xs), size.horizontal_labels + 1);
  } else {
    plot.horizontal = make_number_axis(0, std::ranges::max(xs), size.horizontal_labels + 1);
  }
  return plot;
}

std::string draw_vertical_axis(const Plot& plot) {
  std::string svg;
  for (const Axis::Tick& tick : plot.vertical.ticks) {
    svg += fmt::format("<line class=\"{0}\" x1=\"0\" x2=\"100%\" y1=\"{1:.1f}\" y2=\"{1:.1f}\"/>\n",
                       choose_grid_class(tick), plot.y(tick.value));
    svg += draw_label(0, plot.y(tick.value) + 4, "end", tick.label, " dx=\"-8\"");
  }
  return svg;
}

/// A polyline cannot use percentages, so it is drawn 1,000 units wide in an inner SVG that stretches.
std::string draw_line(const Plot& plot, const LineChart::Line& line, const std::string& css_class) {
  std::string dots;
  std::string points;
  for (const auto& [x, y] : line.points) {
    const double position = plot.horizontal.locate(x);
    points += fmt::format("{:.1f},{:.1f} ", 1000 * position, plot.y(y) - plot.size.top);
    if (line.style == LineChart::Style::kDots) {
      dots += fmt::format("<circle class=\"{}\" cx=\"{:.2f}%\" cy=\"{:.1f}\" r=\"3.5\"/>\n", css_class, 100 * position,
                          plot.y(y));
    }
  }
  return dots + fmt::format(
                    "<svg y=\"{0}\" width=\"100%\" height=\"{1}\" viewBox=\"0 0 1000 {1}\" "
                    "preserveAspectRatio=\"none\"><polyline class=\"{2}\" points=\"{3}\"/></svg>\n",
                    plot.size.top, plot.size.height, css_class, points);
}

/// Each label stands a line above the one before, on the side of its marker that has more room.
std::string draw_markers(const Plot& plot, const std::vector<LineChart::Marker>& markers) {
  constexpr double kLabelHeight = 18;
  std::string svg;
  double label_y = plot.bottom() - 8;
  for (const LineChart::Marker& marker : markers) {
    if (marker.x < plot.horizontal.low || marker.x > plot.horizontal.high) continue;

    const double position = plot.horizontal.locate(marker.x);
    svg += draw_vertical_line(position, plot.size.top, plot.bottom(), "mark");
    if (position < 0.5) {
      svg += draw_label(position, label_y, "start", marker.label, " class=\"mark\" dx=\"5\"");
    } else {
      svg += draw_label(position, label_y, "end", marker.label, " class=\"mark\" dx=\"-5\"");
    }
    label_y -= kLabelHeight;
  }
  return svg;
}

/// Returns the contents of a line chart's SVG element, or "" for fewer than two points.
std::string draw_plot(const LineChart& chart, const PlotSize& size) {
  const std::optional<Plot> plot = lay_out_plot(chart, size);
  if (!plot) return "";

  std::string svg = draw_label(0, 14, "start", chart.y_axis, " dx=\"-52\"");
  svg += draw_horizontal_axis(plot->horizontal, chart.x_axis, size.top, plot->bottom());
  svg += draw_vertical_axis(*plot);
  // The first line is drawn last, so that it lies on top.
  for (size_t i = chart.lines.size(); i-- > 0;) svg += draw_line(*plot, chart.lines[i], choose_line_class(chart, i));
  return svg + draw_markers(*plot, chart.markers);
}

/// Draws one rectangle. Totals, rises and falls each have their colour, and even a change of 0 stays visible.
std::string draw_bar(const Axis& axis, double from, double to, bool is_total, double y) {
  constexpr double kNarrowestPercent = 0.25;
  int colour = 1;
  if (to < from) colour = 2;
  if (is_total) colour = 0;

  const double left = axis.locate(std::min(from, to));
  const double right = axis.locate(std::max(from, to));
  return fmt::format("<rect class=\"c{}\" x=\"{:.2f}%\" width=\"{:.2f}%\" y=\"{:.0f}\" height=\"16\" rx=\"2\"/>\n",
                     colour, 100 * left, std::max(kNarrowestPercent, 100 * (right - left)), y + 5);
}

PlotSize choose_panel_size(size_t charts) {
  if (charts == 1) return {.top = 8, .height = 80, .horizontal_labels = 3, .vertical_steps = 4};
  if (charts <= kMostPanelsInRow)
    return {.top = 8, .height = 72, .horizontal_labels = charts > 2 ? 1 : 2, .vertical_steps = 3};
  return {.top = 8, .height = 36, .horizontal_labels = 1, .vertical_steps = 2};
}

}  // namespace

std::string draw_bar_chart(const BarChart& chart) {
  constexpr double kRowHeight = 38;
  constexpr size_t kLongestLabel = 30;
  constexpr int kAxisSteps = 5;
  if (chart.bars.empty()) return "";

  double low = 0;
  double high = 0;
  for (const BarChart::Bar& bar : chart.bars) {
    low = std::min({low, bar.from, bar.to});
    high = std::max({high, bar.from, bar.to});
  }
  const Axis axis = make_number_axis(low, high, kAxisSteps);
  const double bottom = chart.bars.size() * kRowHeight + 10;

  std::string svg = draw_horizontal_axis(axis, chart.axis, 6, bottom);
  double y = 22;
  for (const BarChart::Bar& bar : chart.bars) {
    if (bar.around_zero) {
      svg += draw_bar(axis, 0, bar.from, bar.total, y) + draw_bar(axis, 0, bar.to, bar.total, y);
    } else {
      svg += draw_bar(axis, bar.from, bar.to, bar.total, y);
    }
    svg += draw_label(0, y, "start", truncate_text(bar.label, kLongestLabel), " class=\"name\" dx=\"4\"");
    svg += draw_label(1, y, "end", bar.value, " class=\"name value\" dx=\"-4\"");
    y += kRowHeight;
  }
  return wrap_in_figure(chart.title, "", "plot bars", bottom + kAxisHeight, svg);
}

std::string draw_line_chart(const LineChart& chart) {
  // A phone has room for this many labels.
  constexpr PlotSize kSize{.top = 28, .height = 200, .horizontal_labels = 4, .vertical_steps = 5};
  const std::string svg = draw_plot(chart, kSize);
  if (svg.empty()) return "";
  return wrap_in_figure(chart.title, draw_legend(chart), "plot", kSize.top + kSize.height + kAxisHeight, svg);
}

std::string draw_panels(const Panels& panels) {
  assert(!panels.charts.empty());
  const PlotSize size = choose_panel_size(panels.charts.size());
  std::string html = draw_legend(panels.charts.front(), panels.note);
  html += panels.charts.size() == 1 ? "<div>\n" : "<div class=\"panels\">\n";
  for (const LineChart& chart : panels.charts) {
    const double axis_height = chart.x_axis.empty() ? 22 : 42;
    html += wrap_in_figure(chart.title, "", "plot", size.top + size.height + axis_height, draw_plot(chart, size));
  }
  return html + "</div>\n";
}

}  // namespace capplan
