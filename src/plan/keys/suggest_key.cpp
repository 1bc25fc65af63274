// Finds the key that a misspelt or misplaced one was probably meant to be.
#include <algorithm>

#include "capplan/plan/keys/fields.h"
#include "capplan/plan/plan_file.h"

namespace capplan {
namespace {

// A candidate's penalty is the base for its kind of mistake plus its edit distance, and the lowest penalty wins.
constexpr size_t kPenaltyForPartialName = 10;
constexpr size_t kPenaltyForWrongSection = 50;
constexpr size_t kPenaltyForMisplacedDot = 60;
constexpr size_t kPenaltyForNoMatch = 100;

constexpr size_t kAllowedTypos = 2;
constexpr size_t kLettersPerTypo = 4;  // A long name may have more typos.
constexpr size_t kShortestPartialName = 3;

/// Returns every key and section within `scope`, with each NAME taken from the same position of `path`.
Strings list_candidate_keys(const Strings& path, unsigned scope) {
  Strings candidates = {kPools, kScenarios, kOptions};
  for (const KeySpec& field : key_table()) {
    if ((field.rules.scope & scope) == 0) continue;

    Strings parts;
    for (const std::string& part : split(field.key, '.')) {
      const bool lacks_name = part == "*" && parts.size() + 1 >= path.size();
      if (part == "**" || lacks_name) break;
      parts.push_back(part == "*" ? path[parts.size()] : part);

      const std::string key = join(parts, ".");
      if (std::ranges::find(candidates, key) == candidates.end()) candidates.push_back(key);
    }
  }
  return candidates;
}

/// Returns how unlikely it is that `path` was meant to be `candidate`.
size_t score_candidate_key(std::string_view path, std::string_view candidate) {
  // Without a dot, npos + 1 is 0, and the name is the whole key.
  const size_t path_name = path.rfind('.') + 1;
  const size_t candidate_name = candidate.rfind('.') + 1;
  const bool is_sibling = path.substr(0, path_name) == candidate.substr(0, candidate_name);
  const std::string written = normalize_name(path.substr(path_name));
  const std::string known = normalize_name(candidate.substr(candidate_name));

  const size_t distance = edit_distance(written, known);
  const bool is_typo =
      distance <= std::max(kAllowedTypos, written.size() / kLettersPerTypo) && 2 * distance <= written.size();
  const bool is_partial =
      std::min(written.size(), known.size()) >= kShortestPartialName && (has(known, written) || has(written, known));

  if (is_sibling && is_typo) return distance;
  if (is_sibling && is_partial) return kPenaltyForPartialName + distance;
  if (is_typo) return kPenaltyForWrongSection + distance;
  if (edit_distance(normalize_name(path), normalize_name(candidate)) <= kAllowedTypos) return kPenaltyForMisplacedDot;
  return kPenaltyForNoMatch;
}

}  // namespace

std::string suggest_key(std::string_view path, unsigned scope) {
  std::string best;
  size_t lowest_penalty = kPenaltyForNoMatch;
  for (const std::string& candidate : list_candidate_keys(split(path, '.'), scope)) {
    const size_t penalty = score_candidate_key(path, candidate);
    if (penalty < lowest_penalty && candidate != path) {
      lowest_penalty = penalty;
      best = candidate;
    }
  }
  return best;
}

}  // namespace capplan
