#include "support.h"

#include <unistd.h>

#include <fstream>
#include <numeric>
#include <sstream>

#include "capplan/plan/load_plan.h"

namespace capplan::test {

bool Ran::says(std::string_view text) const {
  return has(replace_all(replace_all(out + err, "\n  ", " "), "\n", " "), text);
}

std::string Ran::unpadded() const {
  std::string text = out;
  while (has(text, "  ")) text = replace_all(text, "  ", " ");
  return text;
}

bool Ran::has_row(const Strings& cells) const { return has(unpadded(), "| " + join(cells, " | ") + " |"); }

Json Ran::json() const {
  INFO(err);
  REQUIRE(code != kCouldNotBeDone);
  return Json::parse(out);
}

Json Ran::operator[](const std::string& path) const {
  Json node = json();
  for (const std::string& part : split(path, '/')) {
    INFO("no " << part << " in " << path);
    if (node.is_object()) {
      REQUIRE(node.contains(part));
      node = Json(node[part]);
      continue;
    }
    const auto named = std::find_if(node.begin(), node.end(), [&](const Json& item) {
      return is_one_of(part, {text_at(item, "id"), text_at(item, "name"), text_at(item, "key")});
    });
    REQUIRE((named != node.end() || (is_all_digits(part) && std::stoul(part) < node.size())));
    node = Json(named != node.end() ? *named : node[std::stoul(part)]);
  }
  return node;
}

bool Ran::found(std::string_view code_of_finding) const {
  const Json findings = (*this)["findings"];
  return std::any_of(findings.begin(), findings.end(),
                     [&](const Json& one) { return text_at(one, "code") == code_of_finding; });
}

Ran capplan(const Strings& arguments, const std::string& input, const std::string& token) {
  std::istringstream in(input);
  std::ostringstream out;
  std::ostringstream err;
  Console console{.in = in, .out = out, .err = err, .prometheus_token = token};
  const int code = run(arguments, console);
  INFO(err.str());
  REQUIRE_FALSE(has(err.str(), "internal error"));
  return {code, out.str(), err.str()};
}

Ran capplan_json(Strings arguments, const std::string& input) {
  arguments.insert(arguments.end(), {"--format", "json"});
  return capplan(arguments, input);
}

Ran plan(const std::string& yaml, const Strings& assignments) {
  Strings arguments = {"-"};
  for (const std::string& assignment : assignments) arguments.insert(arguments.end(), {"--set", assignment});
  return capplan_json(arguments, yaml);
}

Inputs inputs_from(const std::string& yaml) {
  std::istringstream in(yaml);
  return load_plan(read_plan_file(InputFile::from_stream(in)), {}).pools[0].base.inputs;
}

std::string source_path(const std::string& relative) { return std::string(CAPPLAN_SOURCE) + "/" + relative; }

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string chat_plan() { return contents_of(source_path("tests/fixtures/format-1/chat.yaml")); }

Folder::Folder() {
  std::string name = (std::filesystem::temp_directory_path() / "capplan-test-XXXXXX").string();
  REQUIRE(mkdtemp(name.data()) != nullptr);
  root_ = name;
}

Folder::~Folder() {
  std::error_code error;
  std::filesystem::remove_all(root_, error);
}

std::string Folder::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((root_ / name).parent_path());
  std::ofstream(root_ / name, std::ios::binary) << text;
  return path(name);
}

std::string Random::plan() {
  std::string yaml = "as_of: 2026-10-01\n";
  const auto sometimes = [&](double share, std::string_view key, const auto& value) {
    if (chance(share)) yaml += fmt::format("{}: {}\n", key, value);
  };
  sometimes(1, "traffic.mean_rps", real(1, 20));
  chance(0.5) ? sometimes(1, "traffic.peak_rps", real(20, 300)) : sometimes(1, "traffic.peak_ratio", real(1, 9));
  sometimes(1, "traffic.mean_prompt_tokens", whole(500, 4000));
  sometimes(1, "traffic.mean_output_tokens", whole(50, 500));
  sometimes(0.3, "traffic.prefix_cache_hit", real(0, 0.8));
  chance(0.7) ? sometimes(1, "capacity.rps", real(2, 20)) : sometimes(1, "capacity.output_tps", real(1000, 4000));
  sometimes(0.7, "capacity.measured_with", "{mean_prompt_tokens: 2000, mean_output_tokens: 200}");
  sometimes(0.3, "capacity.basis", "throughput");
  sometimes(0.5, "slo", "{ttft: 1s, tpot: 50ms}");
  sometimes(0.5, "replica.kv_tokens", whole(50'000, 900'000));
  sometimes(0.7, "replica.gpus", 1 << whole(0, 3));
  const Count zones = whole(1, 5);
  sometimes(1, "factors.zones", zones);
  if (zones > 1) sometimes(0.5, "factors.zones_lost", whole(0, zones - 1));
  sometimes(0.5, "factors.redundancy", chance(0.3) ? "2N" : fmt::format("N+{}", whole(0, 3)));
  sometimes(0.5, "factors.forecast_error", real(0, 0.4));
  sometimes(0.3, "factors.target_utilization", real(0.5, 1));
  sometimes(0.3, "factors.rounding", "once");
  if (chance(0.6)) {
    sometimes(1, "factors.monthly_growth", real(-0.03, 0.1));
    sometimes(1, "factors.horizon_months", whole(1, 9));
    sometimes(0.3, "events.launch", "{date: 2026-12-05, scale: 1.4}");
  }
  sometimes(0.5, "fleet.in_service", whole(1, 90));
  sometimes(0.5, "fleet.lead_time", "6w");
  sometimes(0.3, "fleet.gpus_per_node", 8);
  sometimes(1, "cost.gpu_hour", real(0.5, 6));
  sometimes(0.3, "cost.extras.network.share", real(0, 0.2));
  return yaml;
}

double carried_by_brute_force(const Factors& factors, std::vector<double> rates) {
  const auto sum = [](const std::vector<double>& some) { return std::accumulate(some.begin(), some.end(), 0.0); };
  std::ranges::sort(rates, std::greater());
  std::vector<std::vector<double>> zones(factors.zones);
  for (const double rate : rates) std::ranges::min_element(zones, {}, sum)->push_back(rate);
  std::ranges::sort(zones, {}, sum);
  std::vector<double> left;
  for (Count zone = 0; zone < factors.zones - factors.lost(); ++zone)
    left.insert(left.end(), zones[zone].begin(), zones[zone].end());
  std::ranges::sort(left);
  const Count kept = factors.redundancy.doubled ? std::ssize(left) / 2 : std::ssize(left) - factors.redundancy.spares;
  left.resize(std::max<Count>(0, kept));
  return sum(left);
}

}  // namespace capplan::test
