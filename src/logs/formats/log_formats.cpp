#include "logs/formats/log_formats.h"

#include <fmt/format.h>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/io/json.h"
#include "logs/formats/access_log.h"
#include "logs/formats/json/json_records.h"
#include "logs/formats/parquet.h"
#include "logs/formats/text_log.h"

namespace capplan::logs {
namespace {

void refuse_saved_document(const InputFile& file) {
  const std::string kind = read_document_kind(file);
  if (kind.empty()) return;
  refuse(file.path, fmt::format("this is a saved {}, not a log", kind),
         "use either request logs or one saved profile by itself");
}

/// This is checked only at the first look at a file, and not at all if the user has named its time column.
void refuse_benchmark_results(std::string_view head, const std::string& path, const Columns& columns) {
  if (columns.inferred_schema() != nullptr || columns.is_settled(kTime) || !is_benchmark_head(head)) return;
  refuse(path, "this file has the results of a benchmark, not a log of your traffic",
         "read the results with `capplan capacity`, or name the file in capacity.from. If the file really is a request "
         "log, name its time column with --column");
}

}  // namespace

std::unique_ptr<RowSource> open_rows(const InputFile& file, const Columns& columns, const SourceOptions& options,
                                     SeenSamples& seen) {
  std::unique_ptr<TextStream> stream = open_text(file);
  if (is_parquet(*stream)) stream = open_parquet_as_json_lines(file);
  const std::string_view head = stream->peek(kHeadBytes);

  refuse_saved_document(file);
  if (is_range_reply(head)) return open_range_reply(file, columns, seen);
  refuse_benchmark_results(head, file.path, columns);
  return open_text_log(file.path, std::move(stream), columns, options);
}

std::unique_ptr<RowSource> open_text_log(const std::string& path, std::unique_ptr<TextStream> stream,
                                         const Columns& columns, const SourceOptions& options) {
  const std::string_view head = stream->peek(kHeadBytes);
  auto log = std::make_unique<TextLog>(path, std::move(stream), options.chunk_bytes);
  if (trim(head).empty()) {
    log->read_as_json_lines();
  } else if (looks_like_json(head)) {
    log->read_as_json_lines(choose_json_reflow(head));
  } else if (is_access_log(head)) {
    log->read_as_csv(columns, options.realigns, make_access_log_converter(head));
  } else {
    log->read_as_csv(columns, options.realigns);
  }
  return log;
}

}  // namespace capplan::logs
