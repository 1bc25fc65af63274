#pragma once

#include "capplan/render/document.h"
#include "capplan/util/date.h"

namespace capplan {

std::string escape_html(std::string_view text);

// Horizontal positions are percentages and text has a fixed size, so one drawing suits a phone and a page.
std::string figure_of(const BarChart& chart);
std::string figure_of(const LineChart& chart);
std::string figure_of(const Panels& panels);

}  // namespace capplan
