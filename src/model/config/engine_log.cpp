// Reads the KV pool and the settings that vLLM and SGLang write to their logs when they start. vLLM's lines come
// from vllm/v1/core/kv_cache_utils.py (vllm-project/vllm at 001cabc) and vllm/v1/engine/core.py (at 00080ee).
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>
#include <vector>

#include "capplan/io/cell_numbers.h"
#include "capplan/io/text_stream.h"
#include "capplan/model/config/read_model.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// Texts to look for in a log. One without spaces is the name of a setting, and any other is a phrase.
using Markers = std::initializer_list<std::string_view>;

/// Returns the rest of the text after each `marker`. A marker that begins with a letter has to begin a word, so that
/// "dp_size" is not found in "attn_dp_size".
std::vector<std::string_view> find_texts_after(std::string_view text, std::string_view marker) {
  std::vector<std::string_view> texts;
  for (size_t at = text.find(marker); at != std::string_view::npos; at = text.find(marker, at + marker.size())) {
    const bool is_inside_word = at > 0 && is_letter(marker[0]) && (is_alnum(text[at - 1]) || text[at - 1] == '_');
    if (!is_inside_word) texts.push_back(text.substr(at + marker.size()));
  }
  return texts;
}

/// Returns the text from the start of each value of a marker. A setting may be written as an argument, in a Python dict
/// or in JSON.
std::vector<std::string_view> find_logged_values(std::string_view text, std::string_view marker) {
  if (has(marker, " ")) return find_texts_after(text, marker);
  std::vector<std::string_view> values;
  for (const std::string_view rest : find_texts_after(text, marker)) {
    for (const std::string_view assignment : {"=", "': ", "\": ", "\":"}) {
      if (!rest.starts_with(assignment)) continue;
      values.push_back(rest.substr(assignment.size()));
      break;
    }
  }
  return values;
}

/// Returns the values of a marker that are numbers above 0.
std::vector<double> find_logged_numbers(std::string_view text, std::string_view marker) {
  constexpr size_t kLongestNumber = 30;
  std::vector<double> numbers;
  for (const std::string_view value : find_logged_values(text, marker)) {
    const size_t end = value.substr(0, kLongestNumber).find_first_not_of("0123456789,.");
    if (end == std::string_view::npos) continue;  // the log is cut off inside the number
    std::string_view digits = value.substr(0, end);
    while (digits.ends_with(',') || digits.ends_with('.')) digits.remove_suffix(1);
    const CellNumber number = read_cell_number(digits, {});
    if (number.value > 0) numbers.push_back(number.value);
  }
  return numbers;
}

/// Returns the least number of the first of these markers that has any.
Maybe find_least_number(std::string_view text, Markers markers) {
  for (const std::string_view marker : markers) {
    const std::vector<double> numbers = find_logged_numbers(text, marker);
    if (!numbers.empty()) return std::ranges::min(numbers);
  }
  return std::nullopt;
}

/// Returns the last value of the first of these settings that the log has, without its quotes, or else "".
std::string find_last_word(std::string_view text, Markers names) {
  constexpr size_t kLongestWord = 200;
  for (const std::string_view name : names) {
    const std::vector<std::string_view> values = find_logged_values(text, name);
    if (values.empty()) continue;
    std::string_view value = values.back().substr(0, kLongestWord);
    if (value.starts_with('\'') || value.starts_with('"')) value.remove_prefix(1);
    return to_valid_utf8(value.substr(0, value.find_first_of("'\",)} \r\n")));
  }
  return "";
}

/// Returns whether the last start failed for want of room for any pool.
bool has_failed_for_memory(std::string_view text) {
  size_t after_failure = 0;  // one past the start of the last such message
  for (const std::string_view message :
       {"KV cache memory: -", "KV cache memory: 0.00", "KV cache memory: 0.0 ", "KV cache size: 0 ", "# GPU blocks: 0,",
        "max_total_num_tokens=-", "max_total_num_tokens=0,", "No available memory for the cache",
        "Not enough memory."}) {
    const size_t at = text.rfind(message);
    if (at != std::string_view::npos) after_failure = std::max(after_failure, at + 1);
  }
  if (after_failure == 0) return false;
  // A later start may have succeeded.
  return !find_least_number(text.substr(after_failure),
                            {"GPU KV cache size: ", "max_total_num_tokens", "# GPU blocks: "});
}

bool is_start_up_line(std::string_view line) {
  const Markers markers = {"KV cache",
                           "blocks: ",
                           "max_total_num_tokens",
                           "p_size",
                           "parallel_size",
                           "block_size",
                           "max_seq_len=",
                           "Maximum concurrency",
                           "non-default args",
                           "available memory for",
                           "Not enough memory.",
                           "Auto-fit",
                           "memory utilization",
                           "memory-utilization",
                           "memory_utilization"};
  return std::ranges::any_of(markers, [&](std::string_view marker) { return has(line, marker); });
}

/// Removes what is not about the served model as a whole: the settings of a draft model, and the data-parallel size of
/// 1 that each engine of a dense model prints for itself.
std::string remove_misleading_settings(std::string line, bool is_data_parallel) {
  for (const auto& [opening, closing] : {std::pair("SpeculativeConfig(", ')'), {"'speculative_config': {", '}'}}) {
    const size_t start = line.find(opening);
    if (start != std::string::npos) line.erase(start, line.find(closing, start) - start);
  }
  return is_data_parallel || has(line, "EngineCore_DP") ? replace_all(line, " data_parallel_size=1,", "") : line;
}

/// Returns the lines that can matter among the first `most_bytes`. A server's log may run to gigabytes after its start.
std::string read_start_up_lines(const InputFile& file, size_t most_bytes) {
  constexpr size_t kMostKeptBytes = 16 * kMiB;
  const auto stream = open_text(file);
  std::string kept;
  bool is_data_parallel = false;
  for (size_t bytes_read = 0; bytes_read < most_bytes && kept.size() < kMostKeptBytes;) {
    std::string_view block = stream->peek(kMiB);
    if (block.empty()) break;
    if (block.size() == kMiB && has(block, "\n")) block = block.substr(0, block.rfind('\n') + 1);

    for (const std::string& line : split(block, '\n')) {
      if (!is_start_up_line(line)) continue;
      if (has(line, "non-default args")) is_data_parallel = find_least_number(line, {"data_parallel_size"}) > 1.0;
      kept += remove_misleading_settings(line, is_data_parallel);
      // A last line that was cut off gets no line end, so that half a number is not taken for a whole one.
      if (!block.ends_with(line)) kept += '\n';
    }
    stream->skip(block.size());
    bytes_read += block.size();
  }
  return kept;
}

/// Older versions of vLLM give the pool in blocks.
Maybe read_pool_tokens(std::string_view text) {
  constexpr double kDefaultBlockTokens = 16;
  if (const Maybe tokens = find_least_number(text, {"GPU KV cache size: ", "max_total_num_tokens"})) return tokens;
  const Maybe blocks = find_least_number(text, {"# GPU blocks: ", "# cuda blocks: ", "# rocm blocks: "});
  return times(blocks, find_least_number(text, {"block_size"}).value_or(kDefaultBlockTokens));
}

/// Reads lines such as "Maximum concurrency for 8,192 tokens per request: 12.5x", and keeps the one with fewest tokens.
void read_logged_concurrency(std::string_view text, EngineLog& log) {
  constexpr size_t kLongestLine = 80;
  for (const std::string_view rest : find_texts_after(text, "Maximum concurrency for ")) {
    const std::string line = "for " + std::string(rest.substr(0, std::min(rest.find('\n'), kLongestLine)));
    const Maybe context = find_least_number(line, {"for "});
    const Maybe requests = find_least_number(line, {"per request: "});
    if (!context || !requests) continue;
    if (log.concurrency && times(log.concurrency, log.concurrency_context) <= *context * *requests) continue;
    log.concurrency = requests;
    log.concurrency_context = context;
  }
}

/// Each of vLLM's data-parallel engines begins its lines with its rank, as in "(EngineCore_DP1 pid=7)".
double count_logged_engines(std::string_view text) {
  std::set<std::string_view> ranks;
  for (const std::string_view rest : find_texts_after(text, "EngineCore_DP")) {
    ranks.insert(rest.substr(0, rest.find_first_not_of("0123456789")));
  }
  return std::max<size_t>(1, ranks.size());
}

/// Returns the 21 of vLLM 0.21.1. A build from source calls itself 0.1.dev, and has no known release.
Maybe read_vllm_release(std::string_view text) {
  const std::vector<std::string_view> versions = find_texts_after(text, "LLM engine (v");
  if (versions.empty()) return std::nullopt;
  const Strings parts = split(versions.back().substr(0, versions.back().find(')')), '.');
  if (parts.size() < 3 || !is_all_digits(parts[1]) || parts[2].starts_with("dev")) return std::nullopt;
  return parts[0] == "0" ? read_cell_number(parts[1], {}).value : HUGE_VAL;
}

/// With `--max-model-len auto`, vLLM shortens the context after it has printed its settings.
Maybe read_logged_context(std::string_view text, const EngineLog& log) {
  for (const std::string_view rest : find_texts_after(text, "Auto-fit max_model_len: reduced from ")) {
    if (const Maybe fitted = find_least_number(rest.substr(0, rest.find('\n')), {" to "})) return fitted;
  }
  const Maybe stated = find_least_number(text, {"max_seq_len", "context_len"});
  return stated && log.concurrency_context ? std::min(stated, log.concurrency_context) : stated;
}

/// vLLM prints this setting only in passing, unless it was changed. Its default rose from 0.9 with version 0.20.
Maybe read_logged_memory_share(std::string_view text) {
  constexpr double kNewerDefault = 0.92;
  const Maybe stated = find_least_number(
      text, {"gpu_memory_utilization", "mem_fraction_static", "Desired GPU memory utilization is (",
             "The current --gpu-memory-utilization=", "--gpu-memory-utilization from ", "x gpu_memory_utilization ("});
  if (!stated && read_vllm_release(text) >= 20.0) return kNewerDefault;
  return stated;
}

/// If every layer keeps every token, a token takes a round number of bytes, and the pool is whole blocks.
bool has_plain_pool(const EngineLog& log) {
  constexpr double kBlockTokens = 16;
  constexpr double kPrintedBytesError = 0.005 * kGiB;
  const double left_in_last_block = std::fmod(*log.concurrency_context, kBlockTokens);
  if (!log.bytes_per_gpu || (left_in_last_block == 0 && std::fmod(*log.tokens, kBlockTokens) != 0)) return false;

  const double bytes = *log.bytes_per_gpu / *log.tokens;
  double error = (kPrintedBytesError + kBlockTokens * bytes) / *log.tokens;
  if (left_in_last_block > 0) error += bytes * kBlockTokens / *log.concurrency_context;
  // Nearly every model's bytes are a multiple of 1,024. Where the figures are exact enough, those of latent attention
  // pass too.
  const double round_bytes = error < 8 ? 64 : 1024;
  return std::abs(std::remainder(bytes, round_bytes)) <= error;
}

bool may_hold_only_at_full_length(std::string_view text, const EngineLog& log) {
  const Maybe release = read_vllm_release(text);
  const bool may_be_newer = release ? *release >= 21 : log.bytes_per_gpu.has_value();
  return may_be_newer && log.tokens && log.concurrency && !has_plain_pool(log);
}

void read_logged_parallelism(std::string_view text, EngineLog& log) {
  const double attention_ranks = find_least_number(text, {"attn_dp_size"}).value_or(1);
  const double ranks = find_least_number(text, {"data_parallel_size", "dp_size"}).value_or(count_logged_engines(text));
  log.data_parallel = std::max(attention_ranks, ranks);
  log.pipeline_parallel = find_least_number(text, {"pipeline_parallel_size", "pp_size"});
  Maybe tensor_parallel = find_least_number(text, {"tensor_parallel_size", "tp_size"});
  if (!tensor_parallel && log.data_parallel > 1) tensor_parallel = 1;

  // With attention in data-parallel ranks, SGLang's tp_size counts the GPUs of all ranks already.
  const bool counts_all_ranks = attention_ranks > 1 || lower(find_last_word(text, {"enable_dp_attention"})) == "true";
  double groups = log.pipeline_parallel.value_or(1);
  if (!counts_all_ranks) groups *= log.data_parallel;
  log.gpus = times(tensor_parallel, groups);
}

EngineLog parse_engine_log(std::string_view text) {
  EngineLog log{.is_sglang = has(text, "max_total_num_tokens") || has(text, "server_args="),
                .model = find_last_word(text, {"model_path", "model"})};
  log.tokens = read_pool_tokens(text);
  log.bytes_per_gpu = times(find_least_number(text, {"Available KV cache memory: "}), kGiB);
  read_logged_concurrency(text, log);
  if (has_failed_for_memory(text)) {
    log.tokens.reset();
    log.concurrency.reset();
    log.bytes_per_gpu = 0;
  }

  read_logged_parallelism(text, log);
  log.holds_only_at_full_length = may_hold_only_at_full_length(text, log);
  log.max_context = read_logged_context(text, log);
  log.memory_utilization = read_logged_memory_share(text);
  log.weight_dtype = parse_dtype(find_last_word(text, {"quantization"}));
  const std::string kv_dtype = find_last_word(text, {"kv_cache_dtype"});
  log.kv_dtype = parse_dtype(kv_dtype);
  log.kv_dtype_is_auto = kv_dtype == "auto";
  return log;
}

bool has_starts_of_different_sizes(std::string_view text) {
  const Markers settings = {"tensor_parallel_size", "tp_size", "data_parallel_size", "dp_size"};
  return std::ranges::any_of(settings, [&](std::string_view setting) {
    const std::vector<double> sizes = find_logged_numbers(text, setting);
    return !sizes.empty() && std::ranges::max(sizes) != std::ranges::min(sizes);
  });
}

}  // namespace

EngineLog read_engine_log(const InputFiles& files) {
  std::string text;
  for (const InputFile& file : files) text += read_start_up_lines(file, 256 * kMiB);

  EngineLog log = parse_engine_log(text);
  if (!log.tokens && !log.bytes_per_gpu && !log.concurrency) {
    refuse(files[0].path, "found no KV cache size in the first 256 MiB of this log",
           "give a start-up log that contains \"GPU KV cache size\" (vLLM) or \"max_total_num_tokens\" (SGLang), or "
           "set replica.kv_tokens by hand");
  }
  if (has_starts_of_different_sizes(text)) {
    refuse(files[0].path, "this log is ambiguous, because it shows the engine starting with different numbers of GPUs",
           "cut the log down to the start-up of one deployment");
  }
  return log;
}

bool looks_like_engine_log(const InputFile& file) {
  const EngineLog log = parse_engine_log(read_start_up_lines(file, 4 * kMiB));
  if (log.tokens || log.bytes_per_gpu > 0.0) return true;
  // Any program may say that it has not enough memory, so a failed start has to name its GPUs too.
  return log.bytes_per_gpu && log.gpus;
}

}  // namespace capplan
