#include "evidence/decompress.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

namespace capplan {
namespace {

constexpr size_t kInflatedBlock = size_t{256} * 1024;

[[noreturn]] void refuse_damaged(const std::string& path, const std::string& format) {
  refuse(path, "its " + format + " data is damaged or cut off", "copy or compress the file again");
}

class Gunzip {
 public:
  explicit Gunzip(std::string path) : path_(std::move(path)) {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  size_t operator()(std::string_view input, std::string& output) {
    if (whole_ && input.find_first_not_of('\0') == std::string_view::npos) return input.size();  // the end, or padding
    if (whole_) inflateReset(&stream_);                                                          // files joined by cat
    output.resize(kInflatedBlock);
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) refuse_damaged(path_, "gzip");
    whole_ = status == Z_STREAM_END;
    output.resize(output.size() - stream_.avail_out);
    return input.size() - stream_.avail_in;
  }

 private:
  std::string path_;
  z_stream stream_{};
  bool whole_ = false;
};

class Unzstd {
 public:
  explicit Unzstd(std::string path) : path_(std::move(path)) {}

  size_t operator()(std::string_view input, std::string& output) {
    if (whole_ && input.empty()) return 0;
    output.resize(kInflatedBlock);
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_.get(), &out, &in);
    if (ZSTD_isError(status) != 0 || (status != 0 && in.pos == 0 && out.pos == 0)) refuse_damaged(path_, "zstd");
    whole_ = status == 0;
    output.resize(out.pos);
    return in.pos;
  }

 private:
  std::string path_;
  std::shared_ptr<ZSTD_DStream> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
  bool whole_ = false;
};

}  // namespace

Transform decompressor_for(std::string_view magic, const std::string& path) {
  if (magic.starts_with("\x1F\x8B")) {
    return
        [gunzip = std::make_shared<Gunzip>(path)](std::string_view in, std::string& out) { return (*gunzip)(in, out); };
  }
  if (magic.starts_with("\x28\xB5\x2F\xFD") || magic.starts_with("\x50\x2A\x4D\x18")) return Unzstd(path);
  if (magic.starts_with("PAR1"))
    refuse(path, "Parquet is not read directly", "roll it up with the SQL in examples/warehouse");
  if (magic.starts_with("PK\x03\x04"))
    refuse(path, "this is a zip archive or a spreadsheet", "unpack it, or save it as CSV");
  if (magic.starts_with("\xFD\x37zXZ") || magic.starts_with("BZh9")) {
    refuse(path, "of compressed files, only gzip and zstd are read",
           "decompress it, or pipe it in and give - as the file");
  }
  return nullptr;
}

}  // namespace capplan
