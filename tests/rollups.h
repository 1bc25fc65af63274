#pragma once

#include <functional>

#include "support.h"

/// Made-up rollups for tests.
namespace capplan::test {

/// The traffic of one step.
struct Step {
  double rps = 0;
  Count prompt = 1000;
  Count output = 200;
};

/// A CSV of `steps` steps that ends with the day `last_day`. `traffic` gives each step by its number.
inline std::string rollup_csv(const std::string& last_day, Count steps, Count step_seconds,
                              const std::function<Step(Count)>& traffic) {
  std::string csv = "time,requests,prompt_tokens,output_tokens\n";
  const Count start = (*Date::parse(last_day) + 1).seconds() - steps * step_seconds;
  for (Count i = 0; i < steps; ++i) {
    const Step step = traffic(i);
    const Count requests = std::llround(step.rps * step_seconds);
    csv += fmt::format("{},{},{},{}\n", start + i * step_seconds, requests, requests * step.prompt,
                       requests * step.output);
  }
  return csv;
}

/// A week of five-minute steps at about 20 requests/s, with one step at `peak`, and one hour of `heavy` traffic.
inline std::string week_csv(const std::string& last_day, double peak = 100, Step heavy = {20}) {
  return rollup_csv(last_day, 2016, 300, [&](Count i) {
    if (i >= 1200 && i < 1212) return heavy;
    return Step{i == 700 ? peak : 20.0 + i % 3};
  });
}

}  // namespace capplan::test
