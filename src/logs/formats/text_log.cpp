#include "logs/formats/text_log.h"

#include <cassert>

#include "capplan/io/csv.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "logs/columns/schema_inference.h"
#include "logs/formats/csv/csv_rows.h"
#include "logs/rows/padded_text.h"

namespace capplan::logs {
namespace {

void sample_json_lines(std::string_view text, RowSample& sample) {
  const size_t most_rows = sample.rows + kSampledRows;
  for (const std::string& line : split(text, '\n')) {
    if (sample.rows < most_rows) sample.add_json_row(to_valid_utf8(line));
  }
}

/// Returns a field as the sample wants it, in which numbers have a decimal point whatever the file's separator.
std::string normalize_sampled_field(std::string_view field, char separator) {
  constexpr size_t kLongestNumber = 19;
  if (separator == ',' || field.size() > kLongestNumber) return std::string(field);
  const Amount amount = read_amount(field, true, true);
  return amount.value && !amount.is_rate ? show::exact(*amount.value) : std::string(field);
}

bool is_worth_sampling(const CsvRecord& record, const CsvLayout& layout) {
  const auto has_digit = [](std::string_view field) { return std::ranges::any_of(field, is_digit); };
  return record.fields.size() >= layout.least_fields && std::ranges::any_of(record.fields, has_digit) &&
         record.fields[0] != layout.names[0];
}

void sample_csv_records(std::string text, const CsvLayout& layout, RowSample& sample) {
  for (const std::string& name : layout.names) sample.column_at(name);

  const size_t most_rows = sample.rows + kSampledRows;
  char* const end = text.data() + text.size();
  CsvRecord record;
  for (char* next = text.data(); next < end && sample.rows < most_rows;) {
    next = read_csv_record(next, end, layout.separator, record);
    if (!is_worth_sampling(record, layout)) continue;
    for (size_t field = 0; field < layout.least_fields; ++field) {
      sample.add(layout.names[field], normalize_sampled_field(record.fields[field], layout.separator));
    }
    sample.end_row();
  }
}

void add_missing_line_end(Chunk& chunk) {
  chunk.is_cut_off = chunk.size == 0 || chunk.buffer[chunk.size - 1] != '\n';
  if (chunk.is_cut_off) chunk.buffer[chunk.size++] = '\n';
}

}  // namespace

TextLog::TextLog(std::string path, std::unique_ptr<TextStream> stream, size_t chunk_bytes)
    : path_(std::move(path)), stream_(std::move(stream)), chunk_bytes_(chunk_bytes) {
  constexpr size_t kDigestedBytes = 512;
  head_digest_ = compute_digest(stream_->peek(kDigestedBytes));
}

void TextLog::read_as_json_lines(Transform convert) {
  if (!convert) return;
  header_lines_.reset();
  stream_ = transform_stream(std::move(stream_), std::move(convert));
}

void TextLog::read_as_csv(const Columns& columns, bool realigns, Transform convert) {
  const bool has_own_header = !convert;
  if (convert) stream_ = transform_stream(std::move(stream_), std::move(convert));

  CsvHeader header = find_csv_header(stream_->peek(kHeadBytes), columns, path_);
  stream_->skip(header.bytes);
  if (has_own_header) header_lines_ = header.lines;
  csv_ = std::move(header.layout);
  if (realigns) stream_ = transform_stream(std::move(stream_), make_csv_realigner(*csv_, columns));
}

/// Returns the length of the whole records at the start of the text.
size_t TextLog::measure_whole_records(std::string_view text) const {
  if (csv_) return measure_whole_csv_records(text, csv_->separator);
  const size_t last_line_end = text.rfind('\n');
  return last_line_end == std::string_view::npos ? 0 : last_line_end + 1;
}

/// Appends to the chunk until it holds so many bytes, or the file ends.
void TextLog::fill(Chunk& chunk, size_t bytes) {
  if (chunk.buffer.size() < bytes + kPadding) chunk.buffer.resize(bytes + kPadding);
  while (chunk.size < bytes) {
    const size_t count = stream_->read(chunk.end(), bytes - chunk.size);
    if (count == 0) return;
    chunk.size += count;
  }
}

bool TextLog::next(Chunk& chunk) {
  constexpr size_t kLongestRecordBytes = 64 * kMiB;
  assert(chunk_bytes_ > 0);
  const std::scoped_lock lock(mutex_);

  if (chunk.buffer.size() < partial_record_.size()) chunk.buffer.resize(partial_record_.size());
  chunk.size = partial_record_.copy(chunk.begin(), partial_record_.size());
  partial_record_.clear();

  // A chunk grows until it holds a whole record, or all the rest of the file.
  for (size_t wanted = chunk.size + chunk_bytes_;; wanted = std::min(2 * wanted, kLongestRecordBytes + 2)) {
    fill(chunk, wanted);
    if (chunk.size < wanted) break;
    const std::string_view text(chunk.begin(), chunk.size);
    if (const size_t whole = measure_whole_records(text); whole > 0) {
      partial_record_ = text.substr(whole);
      chunk.size = whole;
      break;
    }
    if (chunk.size > kLongestRecordBytes) {
      refuse(path_, "a record is longer than 64 MiB", "look for a quote that is never closed");
    }
  }
  if (chunk.size == 0) return false;

  chunk.index = next_index_++;
  chunk.offset = next_offset_;
  next_offset_ += chunk.size;
  add_missing_line_end(chunk);
  return true;
}

void TextLog::read_again(size_t offset, size_t size, Chunk& chunk) {
  assert(offset >= next_offset_);
  stream_->discard(offset - next_offset_);
  next_offset_ = offset + size;

  chunk.size = 0;
  fill(chunk, size);
  add_missing_line_end(chunk);
}

size_t TextLog::parse(Chunk& chunk, JsonRows& json, RowSink& sink) const {
  return csv_ ? read_csv_rows(chunk, *csv_, json, sink) : json.read(chunk);
}

void TextLog::add_first_rows(RowSample& sample) {
  // Rows that hold whole prompts are long, so a file with few lines in its head is looked into further.
  constexpr Count kFewLines = 20;
  const bool has_long_rows = std::ranges::count(stream_->peek(kHeadBytes), '\n') < kFewLines;
  const size_t bytes = has_long_rows ? 16 * kHeadBytes : kHeadBytes;

  std::string text(stream_->peek(bytes));
  if (text.size() == bytes) text.resize(measure_whole_records(text));
  text += '\n';
  if (csv_) {
    sample_csv_records(std::move(text), *csv_, sample);
  } else {
    sample_json_lines(text, sample);
  }
}

}  // namespace capplan::logs
