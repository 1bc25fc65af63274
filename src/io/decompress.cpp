#include "io/decompress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

namespace capplan {
namespace {

constexpr size_t kInflatedBlock = size_t{256} * 1024;

[[noreturn]] void refuse_damaged(const std::string& path, const std::string& format) {
  refuse(path, "its " + format + " data is damaged or cut off", "copy or compress the file again");
}

class Gunzip {
 public:
  explicit Gunzip(std::string path) : path_(std::move(path)) { isal_inflate_init(&state_); }

  size_t operator()(std::string_view input, std::string& output) {
    if (whole_ && input.find_first_not_of('\0') == std::string_view::npos) return input.size();  // the end, or padding
    if (whole_) isal_inflate_reset(&state_);                                                     // files joined by cat
    output.resize(kInflatedBlock);
    state_.crc_flag = ISAL_GZIP;
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));  // which it only reads
    state_.avail_in = input.size();
    state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state_.avail_out = output.size();
    const int status = isal_inflate(&state_);
    output.resize(output.size() - state_.avail_out);
    whole_ = state_.block_state == ISAL_BLOCK_FINISH;
    if (status != ISAL_DECOMP_OK || (!whole_ && input.empty() && output.empty())) refuse_damaged(path_, "gzip");
    return input.size() - state_.avail_in;
  }

 private:
  std::string path_;
  inflate_state state_{};
  bool whole_ = false;
};

class Unzstd {
 public:
  explicit Unzstd(std::string path) : path_(std::move(path)) {
    constexpr int kLongestWindow = 31;  // as a power of two, for zstd --long
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax, kLongestWindow);
  }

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
  if (magic.starts_with("PK\x03\x04"))
    refuse(path, "this is a zip archive or a spreadsheet", "unpack it, or save it as CSV");
  if (magic.starts_with("\xFD\x37zXZ") || magic.starts_with("BZh9")) {
    refuse(path, "of compressed files, only gzip and zstd are read",
           "decompress it, or pipe it in and give - as the file");
  }
  return nullptr;
}

}  // namespace capplan
