#include <fmt/format.h>

#include "capplan/evidence/model.h"
#include "capplan/evidence/text_stream.h"
#include "evidence/cell_numbers.h"

namespace capplan {
namespace {

/// The numbers that follow `marker` in `text`.
std::vector<double> numbers_after(std::string_view text, std::string_view marker) {
  std::vector<double> numbers;
  for (size_t at = 0; (at = text.find(marker, at)) != std::string_view::npos; at += marker.size()) {
    if (at > 0 && is_letter(marker[0]) && (is_alnum(text[at - 1]) || text[at - 1] == '_')) continue;
    std::string_view digits = text.substr(at + marker.size(), 30);
    const size_t end = digits.find_first_not_of("0123456789,.");
    if (end == std::string_view::npos) continue;  // cut off inside the number
    digits = digits.substr(0, end);
    while (digits.ends_with(',') || digits.ends_with('.')) digits.remove_suffix(1);
    if (const CellNumber number = read_cell_number(digits, {}); number.value > 0) numbers.push_back(number.value);
  }
  return numbers;
}

Maybe least_after(std::string_view text, std::initializer_list<std::string_view> markers) {
  for (const std::string_view marker : markers) {
    if (const auto numbers = numbers_after(text, marker); !numbers.empty()) return std::ranges::min(numbers);
  }
  return std::nullopt;
}

/// The lines that can matter. A server's log may run to gigabytes after its start.
std::string lines_of_interest(const InputFile& file, size_t most_bytes) {
  const auto stream = open_text(file);
  std::string kept;
  for (size_t read = 0; read < most_bytes && kept.size() < 16 * kMiB;) {
    std::string_view block = stream->peek(kMiB);
    if (block.empty()) break;
    if (block.size() == kMiB && has(block, "\n")) block = block.substr(0, block.rfind('\n') + 1);
    for (const std::string& line : split(block, '\n')) {
      const bool matters = has(line, "KV cache") || has(line, "blocks: ") || has(line, "max_total_num_tokens") ||
                           has(line, "p_size=") || has(line, "parallel_size") || has(line, "block_size") ||
                           has(line, "max_seq_len=");
      if (matters) kept += line + (block.ends_with(line) ? "" : "\n");
    }
    stream->skip(block.size());
    read += block.size();
  }
  return kept;
}

EngineLog engine_log_of(std::string_view text) {
  const double block = least_after(text, {"block_size=", "'block_size': "}).value_or(16);
  EngineLog log;
  log.tokens = either(least_after(text, {"GPU KV cache size: ", "max_total_num_tokens="}),
                      times(least_after(text, {"# GPU blocks: ", "# cuda blocks: ", "# rocm blocks: "}), block));
  log.bytes_per_gpu = times(least_after(text, {"Available KV cache memory: "}), kGiB);
  log.tensor_parallel = least_after(text, {"tensor_parallel_size=", "'tensor_parallel_size': ", "tp_size="});
  log.pipeline_parallel = least_after(text, {"pipeline_parallel_size=", "'pipeline_parallel_size': ", "pp_size="});
  log.max_context = least_after(text, {"max_seq_len=", "context_len="});
  return log;
}

}  // namespace

EngineLog read_engine_log(const InputFiles& files) {
  std::string text;
  for (const InputFile& file : files) text += lines_of_interest(file, 256 * kMiB);
  const EngineLog log = engine_log_of(text);
  if (!log.tokens && !log.bytes_per_gpu) {
    refuse(files[0].path, "found no KV cache size in the first 256 MiB of this log",
           "give a start-up log with \"GPU KV cache size\" (vLLM) or \"max_total_num_tokens\" (SGLang), or type "
           "replica.kv_tokens");
  }
  for (const char* marker : {"tensor_parallel_size=", "tp_size="}) {
    if (const auto sizes = numbers_after(text, marker);
        !sizes.empty() && std::ranges::max(sizes) != std::ranges::min(sizes)) {
      refuse(files[0].path, "the engine starts with different numbers of GPUs in this log, which is ambiguous",
             "keep the start of one deployment");
    }
  }
  return log;
}

bool looks_like_engine_log(const InputFile& file) {
  const EngineLog log = engine_log_of(lines_of_interest(file, 4 * kMiB));
  return log.tokens || log.bytes_per_gpu;
}

}  // namespace capplan
