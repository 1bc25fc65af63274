#include "report/svg.h"

#include <fmt/format.h>

#include "capplan/core/encoding.h"
#include "capplan/core/show.h"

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

/// From 0 or below, in round steps.
Axis number_axis(double low, double high) {
  low = std::min(low, 0.0);
  high = std::max(high, 0.0);
  if (!(high - low > 1e-12 && high - low < 1e30)) high = (low = 0) + 1;
  const double rough = (high - low) / 5;
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  const double step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
  Axis axis{round_down(low / step) * step, round_up(high / step) * step};
  for (Count i = round_down(low / step); i <= round_up(high / step); ++i)
    axis.ticks.emplace_back(i * step, tick_text(i * step));
  return axis;
}

/// At most four labels, which is what a phone has room for.
Axis time_axis(double low, double high) {
  Axis axis{low, std::max(high, low + 60)};
  const double span = axis.high - low;
  if (span > 100 * kDay) {
    const int months = static_cast<int>(span / (kDaysPerMonth * kDay) / 4) + 1;
    for (Date month = Date::from_seconds(to_count(low) - 1).first_of_month().months_on(1); month.seconds() <= high;
         month = month.months_on(months)) {
      axis.ticks.emplace_back(month.seconds(), month.text().substr(0, 7));
    }
    return axis;
  }
  const double unit = span > 2 * kDay ? kDay : span > 2 * kHour ? kHour : span > 20 * kMinute ? 5 * kMinute : kMinute;
  const double step = (std::floor(span / unit / 4) + 1) * unit;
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
           label_at(axis.share(value), bottom + 16, "middle", text);
  }
  return svg + label_at(0.5, bottom + 36, "middle", name);
}

std::string figure_around(const std::string& title, const std::string& key, std::string_view kind, double height,
                          const std::string& svg) {
  return fmt::format(
      "<figure><figcaption>{0}</figcaption>{1}\n<div class=\"{2}\"><svg role=\"img\" aria-label=\"{0}\" width=\"100%\" "
      "height=\"{3:.0f}\">\n{4}</svg></div></figure>\n",
      svg_text(title), key, kind, height, svg);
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
  constexpr double kTop = 28;
  constexpr double kHeight = 200;
  std::vector<std::pair<double, double>> all;
  for (const LineChart::Line& line : chart.lines) all.insert(all.end(), line.points.begin(), line.points.end());
  if (all.size() < 2) return "";
  const auto [first, last] = std::ranges::minmax(all);
  const Axis across = chart.x_is_time ? time_axis(first.first, last.first) : number_axis(0, last.first);
  const Axis up = number_axis(0, std::ranges::max(all, {}, [](const auto& point) { return point.second; }).second);
  const auto y_of = [&](double value) { return kTop + kHeight * (1 - up.share(value)); };

  std::string svg = label_at(0, 14, "start", chart.y_axis, " dx=\"-52\"") +
                    horizontal_axis(across, chart.x_axis, kTop, kTop + kHeight);
  for (const auto& [value, text] : up.ticks) {
    svg += fmt::format("<line class=\"{0}\" x1=\"0\" x2=\"100%\" y1=\"{1:.1f}\" y2=\"{1:.1f}\"/>\n",
                       value == 0 ? "zero" : "grid", y_of(value));
    svg += label_at(0, y_of(value) + 4, "end", text, " dx=\"-8\"");
  }
  std::string key;
  for (size_t i = chart.lines.size(); i-- > 0;) {  // the first line on top
    const LineChart::Line& line = chart.lines[i];
    const std::string kind = fmt::format("c{}{}", i % 4, line.style == LineChart::Style::kDashed ? " dashed" : "");
    std::string points;
    for (const auto& [x, y] : line.points) {
      points += fmt::format("{:.1f},{:.1f} ", 1000 * across.share(x), y_of(y) - kTop);
      if (line.style == LineChart::Style::kDots)
        svg += fmt::format("<circle class=\"{}\" cx=\"{:.2f}%\" cy=\"{:.1f}\" r=\"3.5\"/>\n", kind,
                           100 * across.share(x), y_of(y));
    }
    svg += fmt::format(
        "<svg y=\"{0}\" width=\"100%\" height=\"{1}\" viewBox=\"0 0 1000 {1}\" preserveAspectRatio=\"none\"><polyline "
        "class=\"{2}\" points=\"{3}\"/></svg>\n",
        kTop, kHeight, kind, points);
    key.insert(0, fmt::format("<span><i class=\"{}\"></i>{}</span>", kind, svg_text(line.name)));
  }
  double marker_y = kTop + kHeight - 8;
  for (const LineChart::Marker& marker : chart.markers) {
    if (marker.x < across.low || marker.x > across.high) continue;
    const double share = across.share(marker.x);
    svg += upright_at(share, kTop, kTop + kHeight, "mark");
    svg += label_at(share, marker_y, share < 0.5 ? "start" : "end", marker.label,
                    share < 0.5 ? " class=\"mark\" dx=\"5\"" : " class=\"mark\" dx=\"-5\"");
    marker_y -= 18;
  }
  return figure_around(chart.title, chart.lines.size() > 1 ? "<div class=\"key\">" + key + "</div>" : "", "plot",
                       kTop + kHeight + 44, svg);
}

}  // namespace capplan
