#include "render/svg.h"

#include <fmt/format.h>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

struct Axis {
  double low = 0;
  double high = 1;
  std::vector<std::pair<double, std::string>> ticks;

  [[nodiscard]] double share(double value) const { return std::clamp((value - low) / (high - low), 0.0, 1.0); }
};

std::string tick_text(double value) {
  const double size = std::abs(value);
  return size >= 1e9   ? show::number(value / 1e9) + "B"
         : size >= 1e6 ? show::number(value / 1e6) + "M"
         : size >= 1e4 ? show::number(value / 1e3) + "k"
                       : show::number(value);
}

/// From 0 or below, in up to so many round steps.
Axis number_axis(double low, double high, int steps = 5) {
  low = std::min(low, 0.0);
  high = std::max(high, 0.0);
  if (!(high - low > 1e-12 && high - low < 1e30)) high = (low = 0) + 1;
  const double rough = (high - low) / steps;
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  const double step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  Axis axis{round_down(low / step) * step, round_up(high / step) * step};
  for (Count i = round_down(low / step); i <= round_up(high / step); ++i)
    axis.ticks.emplace_back(i * step, tick_text(i * step));
  return axis;
}

/// With at most so many labels.
Axis time_axis(double low, double high, int labels) {
  Axis axis{low, std::max(high, low + 60)};
  const double span = axis.high - low;
  if (span > 100 * kDay) {
    const int months = static_cast<int>(span / (kDaysPerMonth * kDay) / labels) + 1;
    for (Date month = Date::from_seconds(to_count(low) - 1).first_of_month().months_on(1); month.seconds() <= high;
         month = month.months_on(months)) {
      axis.ticks.emplace_back(month.seconds(), month.text().substr(0, 7));
    }
    return axis;
  }
  const double unit = span > 2 * kDay ? kDay : span > 2 * kHour ? kHour : span > 20 * kMinute ? 5 * kMinute : kMinute;
  const double step = (std::floor(span / unit / labels) + 1) * unit;
  for (Count i = 0, first = round_up(low / unit); first * unit + i * step <= high; ++i) {
    const double time = first * unit + i * step;
    axis.ticks.emplace_back(
        time, unit == kDay ? time_text(to_count(time)).substr(0, 10) : time_text(to_count(time)).substr(11));
  }
  return axis;
}

std::string svg_text(std::string_view text) { return escape_html(printable(text)); }

std::string label_at(double share, double y, std::string_view anchor, std::string_view text,
                     std::string_view extra = "") {
  return fmt::format("<text x=\"{:.2f}%\" y=\"{:.0f}\" text-anchor=\"{}\"{}>{}</text>\n", 100 * share, y, anchor, extra,
                     svg_text(text));
}

std::string upright_at(double share, double top, double bottom, std::string_view kind) {
  return fmt::format("<line class=\"{0}\" x1=\"{1:.2f}%\" x2=\"{1:.2f}%\" y1=\"{2:.0f}\" y2=\"{3:.0f}\"/>\n", kind,
                     100 * share, top, bottom);
}

std::string horizontal_axis(const Axis& axis, const std::string& name, double top, double bottom) {
  std::string svg;
  for (const auto& [value, text] : axis.ticks) {
    svg += upright_at(axis.share(value), top, bottom, value == 0 ? "zero" : "grid") +
           label_at(axis.share(value), bottom + 16, axis.share(value) > 0.97 ? "end" : "middle", text);
  }
  return name.empty() ? svg : svg + label_at(0.5, bottom + 36, "middle", name);
}

std::string figure_around(const std::string& title, const std::string& key, std::string_view kind, double height,
                          const std::string& svg) {
  return fmt::format(
      "<figure><figcaption>{0}</figcaption>{1}\n<div class=\"{2}\"><svg role=\"img\" aria-label=\"{0}\" width=\"100%\" "
      "height=\"{3:.0f}\">\n{4}</svg></div></figure>\n",
      svg_text(title), key, kind, height, svg);
}

std::string class_of(const LineChart& chart, size_t line) {
  return fmt::format("c{}{}", line % 4, chart.lines[line].style == LineChart::Style::kDashed ? " dashed" : "");
}

std::string key_of(const LineChart& chart) {
  if (chart.lines.size() < 2) return "";
  std::string key = "<div class=\"key\">";
  for (size_t i = 0; i < chart.lines.size(); ++i)
    key += fmt::format("<span><i class=\"{}\"></i>{}</span>", class_of(chart, i), svg_text(chart.lines[i].name));
  return key + "</div>";
}

struct PlotSize {
  double top;
  double height;
  int labels_across;
  int steps_up;
};

/// Nothing for fewer than two points.
std::string plot_of(const LineChart& chart, const PlotSize& size) {
  std::vector<std::pair<double, double>> all;
  for (const LineChart::Line& line : chart.lines) all.insert(all.end(), line.points.begin(), line.points.end());
  if (all.size() < 2) return "";
  const auto [first, last] = std::ranges::minmax(all);
  const Axis across = chart.x_is_time ? time_axis(first.first, last.first, size.labels_across)
                                      : number_axis(0, last.first, size.labels_across + 1);
  const Axis up =
      number_axis(0, std::ranges::max(all, {}, [](const auto& point) { return point.second; }).second, size.steps_up);
  const auto y_of = [&](double value) { return size.top + size.height * (1 - up.share(value)); };

  std::string svg = label_at(0, 14, "start", chart.y_axis, " dx=\"-52\"") +
                    horizontal_axis(across, chart.x_axis, size.top, size.top + size.height);
  for (const auto& [value, text] : up.ticks) {
    svg += fmt::format("<line class=\"{0}\" x1=\"0\" x2=\"100%\" y1=\"{1:.1f}\" y2=\"{1:.1f}\"/>\n",
                       value == 0 ? "zero" : "grid", y_of(value));
    svg += label_at(0, y_of(value) + 4, "end", text, " dx=\"-8\"");
  }
  for (size_t i = chart.lines.size(); i-- > 0;) {  // the first line on top
    const LineChart::Line& line = chart.lines[i];
    const std::string kind = class_of(chart, i);
    std::string points;
    for (const auto& [x, y] : line.points) {
      points += fmt::format("{:.1f},{:.1f} ", 1000 * across.share(x), y_of(y) - size.top);
      if (line.style == LineChart::Style::kDots)
        svg += fmt::format("<circle class=\"{}\" cx=\"{:.2f}%\" cy=\"{:.1f}\" r=\"3.5\"/>\n", kind,
                           100 * across.share(x), y_of(y));
    }
    svg += fmt::format(
        "<svg y=\"{0}\" width=\"100%\" height=\"{1}\" viewBox=\"0 0 1000 {1}\" preserveAspectRatio=\"none\"><polyline "
        "class=\"{2}\" points=\"{3}\"/></svg>\n",
        size.top, size.height, kind, points);
  }
  double marker_y = size.top + size.height - 8;
  for (const LineChart::Marker& marker : chart.markers) {
    if (marker.x < across.low || marker.x > across.high) continue;
    const double share = across.share(marker.x);
    svg += upright_at(share, size.top, size.top + size.height, "mark");
    svg += label_at(share, marker_y, share < 0.5 ? "start" : "end", marker.label,
                    share < 0.5 ? " class=\"mark\" dx=\"5\"" : " class=\"mark\" dx=\"-5\"");
    marker_y -= 18;
  }
  return svg;
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string out;
  for (const char c : text)
    out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : std::string(1, c);
  return out;
}

std::string figure_of(const BarChart& chart) {
  constexpr double kRow = 38;
  if (chart.bars.empty()) return "";
  double low = 0;
  double high = 0;
  for (const BarChart::Bar& bar : chart.bars) {
    low = std::min({low, bar.from, bar.to});
    high = std::max({high, bar.from, bar.to});
  }
  const Axis axis = number_axis(low, high);
  const double bottom = chart.bars.size() * kRow + 10;
  std::string svg = horizontal_axis(axis, chart.axis, 6, bottom);
  double y = 22;
  for (const BarChart::Bar& bar : chart.bars) {
    const auto span = [&](double from, double to) {
      const double left = axis.share(std::min(from, to));
      return fmt::format("<rect class=\"c{}\" x=\"{:.2f}%\" width=\"{:.2f}%\" y=\"{:.0f}\" height=\"16\" rx=\"2\"/>\n",
                         bar.total   ? 0
                         : to < from ? 2
                                     : 1,
                         100 * left, std::max(0.25, 100 * (axis.share(std::max(from, to)) - left)), y + 5);
    };
    svg += bar.around_zero ? span(0, bar.from) + span(0, bar.to) : span(bar.from, bar.to);
    svg += label_at(0, y, "start", clipped(bar.label, 30), " class=\"name\" dx=\"4\"") +
           label_at(1, y, "end", bar.value, " class=\"name value\" dx=\"-4\"");
    y += kRow;
  }
  return figure_around(chart.title, "", "plot bars", bottom + 44, svg);
}

std::string figure_of(const LineChart& chart) {
  constexpr PlotSize kSize{.top = 28, .height = 200, .labels_across = 4, .steps_up = 5};  // a phone has room for those
  const std::string svg = plot_of(chart, kSize);
  return svg.empty() ? "" : figure_around(chart.title, key_of(chart), "plot", kSize.top + kSize.height + 44, svg);
}

std::string figure_of(const Panels& panels) {
  const bool is_alone = panels.charts.size() == 1;
  constexpr size_t kMostInARow = 3;
  PlotSize size{.top = 8, .height = 120, .labels_across = 3, .steps_up = 5};
  if (!is_alone)
    size = {.top = 8, .height = panels.charts.size() > kMostInARow ? 44.0 : 96.0, .labels_across = 2, .steps_up = 3};
  std::string html = key_of(panels.charts.at(0)) + (is_alone ? "<div>\n" : "<div class=\"panels\">\n");
  for (const LineChart& chart : panels.charts)
    html += figure_around(chart.title, "", "plot", size.top + size.height + (chart.x_axis.empty() ? 22 : 42),
                          plot_of(chart, size));
  return html + "</div>\n";
}

}  // namespace capplan
