// Draws charts as HTML figures with inline SVG. Horizontal positions are percentages and text has a fixed size, so one
// drawing suits both a phone and a printed page. The colours come from the classes in style_sheet.h.
#pragma once

#include "capplan/render/document.h"

namespace capplan {

/// So many panels fit side by side on a sheet. More take a second row, and are drawn smaller.
constexpr size_t kMostPanelsInRow = 4;

/// Draws a bar chart. Returns "" if it has no bars.
std::string draw_bar_chart(const BarChart& chart);

/// Draws a line chart. Returns "" if it has fewer than two points.
std::string draw_line_chart(const LineChart& chart);

/// Draws small charts side by side, under one legend. There has to be at least one.
std::string draw_panels(const Panels& panels);

}  // namespace capplan
