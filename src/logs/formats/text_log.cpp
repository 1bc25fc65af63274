#include "logs/formats/text_log.h"

#include <fmt/format.h>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/io/csv.h"
#include "capplan/io/json.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "logs/columns/survey.h"
#include "logs/formats/access_log.h"
#include "logs/formats/csv/csv_header.h"
#include "logs/formats/csv/csv_rows.h"
#include "logs/formats/json/json_records.h"
#include "logs/formats/parquet.h"
#include "logs/formats/range_reply.h"
#include "logs/rows/words.h"
#include "logs/tally/brief_lock.h"

namespace capplan::logs {
namespace {

constexpr size_t kMaxRecordBytes = 64 * kMiB;

}  // namespace

std::unique_ptr<RowSource> open_rows(const InputFile& file, const Columns& columns, size_t chunk_bytes,
                                     SeenSamples& seen, bool realign) {
  std::unique_ptr<TextStream> stream = open_text(file);
  if (stream->peek(4) == "PAR1") stream = parquet_as_json_lines(file);
  const std::string_view head = stream->peek(kHeadBytes);
  if (!document_kind(head).empty()) {
    refuse(file.path, fmt::format("this is a saved {}, not a log", document_kind(head)),
           "give a saved profile alone, or give logs");
  }
  if (is_range_reply(head)) return range_reply_rows(file, columns, seen);
  if (columns.lessons() == nullptr && !columns.is_settled(kTime) && is_benchmark_head(head)) {
    refuse(file.path, "these are the results of a benchmark, not traffic",
           "read them with `capplan capacity`, or name them in capacity.from; if it is a log, give --column time=NAME");
  }
  return std::make_unique<LogFile>(file.path, std::move(stream), columns, chunk_bytes, realign);
}

LogFile::LogFile(std::string path, std::unique_ptr<TextStream> stream, const Columns& columns, size_t chunk_bytes,
                 bool realign)
    : path_(std::move(path)), chunk_bytes_(chunk_bytes), stream_(std::move(stream)) {
  const std::string_view head = stream_->peek(kHeadBytes);
  head_digest_ = digest_of(head.substr(0, 512));
  if (trim(head).empty()) return;
  if (looks_like_json(head)) {
    Transform reflow = json_reflow_for(head);
    if (!reflow) return;
    header_lines_.reset();
    stream_ = transformed(std::move(stream_), std::move(reflow));
    return;
  }
  const bool is_access = is_access_log(head);
  if (is_access) stream_ = transformed(std::move(stream_), access_log_as_table());
  CsvHeader header = find_csv_header(stream_->peek(kHeadBytes), columns, path_);
  stream_->skip(header.bytes);
  header_lines_ = is_access ? 0 : header.lines;
  csv_ = std::move(header.layout);
  if (realign) stream_ = transformed(std::move(stream_), realigner(*csv_, columns));
}

void LogFile::add_first_rows(RowSample& sample) {
  // Rows with whole prompts are long.
  const bool has_few = std::ranges::count(stream_->peek(kHeadBytes), '\n') < 20;
  const size_t bytes = has_few ? 16 * kHeadBytes : kHeadBytes;
  std::string text(stream_->peek(bytes));
  if (text.size() == bytes) text.resize(csv_ ? whole_csv_records(text, csv_->separator) : text.rfind('\n') + 1);
  text += '\n';
  const size_t last = sample.rows + kSampledRows;
  if (!csv_) {
    for (const std::string& line : split(text, '\n')) {
      if (sample.rows < last) sample.add_json_row(valid_utf8(line));
    }
    return;
  }
  for (const std::string& name : csv_->names) sample.column_at(name);
  CsvRecord record;
  for (char* at = text.data(); at < text.data() + text.size() && sample.rows < last;) {
    at = read_csv_record(at, text.data() + text.size(), csv_->separator, record);
    const auto has_digit = [](std::string_view field) { return std::ranges::any_of(field, is_digit); };
    if (record.fields.size() < csv_->least_fields || std::ranges::none_of(record.fields, has_digit) ||
        record.fields[0] == csv_->names[0])
      continue;
    for (size_t field = 0; field < csv_->least_fields; ++field) {
      const bool has_decimal_comma = csv_->separator != ',' && record.fields[field].size() < 20;
      const Amount amount = read_amount(record.fields[field], true, true);
      sample.add(csv_->names[field], has_decimal_comma && amount.value && !amount.is_rate
                                         ? show::exact(*amount.value)
                                         : std::string(record.fields[field]));
    }
    sample.end_row();
  }
}

bool LogFile::next(Chunk& chunk) {
  const auto lock = lock_briefly(mutex_);
  size_t filled = carried_.size();
  for (size_t wanted = filled + chunk_bytes_;; wanted = std::min(2 * wanted, kMaxRecordBytes + 2)) {
    if (chunk.buffer.size() < wanted + kPadding) chunk.buffer.resize(wanted + kPadding);
    carried_.copy(chunk.begin(), carried_.size());
    carried_.clear();
    for (size_t count = 1; count > 0 && filled < wanted; filled += count)
      count = stream_->read(chunk.begin() + filled, wanted - filled);
    if (filled == 0) return false;
    const std::string_view text(chunk.begin(), filled);
    const bool ended = filled < wanted;
    chunk.size = ended ? filled : csv_ ? whole_csv_records(text, csv_->separator) : text.rfind('\n') + 1;
    if (chunk.size > 0) {
      carried_ = text.substr(chunk.size);
      chunk.offset = offset_;
      offset_ += chunk.size;
      chunk.cut = ended && text.back() != '\n';
      if (chunk.cut) chunk.buffer[chunk.size++] = '\n';
      chunk.index = chunks_++;
      return true;
    }
    if (filled > kMaxRecordBytes)
      refuse(path_, "a record is longer than 64 MiB", "look for a quote that is never closed");
  }
}

size_t LogFile::parse(Chunk& chunk, JsonRows& json, RowSink& sink) const {
  return csv_ ? read_csv_rows(chunk, *csv_, json, sink) : json.read(chunk);
}

void LogFile::read_again(size_t offset, size_t size, Chunk& chunk) {
  stream_->discard(offset - offset_);
  if (chunk.buffer.size() < size + kPadding) chunk.buffer.resize(size + kPadding);
  chunk.size = 0;
  for (size_t count = 1; count > 0 && chunk.size < size; chunk.size += count)
    count = stream_->read(chunk.begin() + chunk.size, size - chunk.size);
  offset_ = offset + size;
  chunk.cut = chunk.size == 0 || chunk.buffer[chunk.size - 1] != '\n';
  if (chunk.cut) chunk.buffer[chunk.size++] = '\n';
}

}  // namespace capplan::logs
