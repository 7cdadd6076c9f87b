#include "delivery/tar.h"

#include <fcntl.h>

#include <algorithm>
#include <numeric>

#include "process/files.h"

namespace rhpc {
namespace {

constexpr size_t kBlockBytes = 512, kNameBytes = 100, kPieceBytes = 1 << 20;
constexpr uint64_t kMostOctal = 077777777777;

std::string PaddingAfter(uint64_t bytes) { return std::string(-bytes % kBlockBytes, '\0'); }

std::string Header(const std::string& name, char type, uint64_t bytes, uint64_t changed) {
  std::string header(kBlockBytes, '\0');
  const auto put_octal = [&](size_t at, int digits, uint64_t value) {
    header[at + digits] = '\0';
    for (value = std::min(value, kMostOctal); digits-- > 0; value /= 8) header[at + digits] = '0' + value % 8;
  };
  name.copy(&header[0], kNameBytes);
  put_octal(100, 7, 0644);
  put_octal(108, 7, 0);
  put_octal(116, 7, 0);
  put_octal(124, 11, bytes);
  put_octal(136, 11, changed);
  header.replace(148, 8, 8, ' ');
  header[156] = type;
  header.replace(257, 5, "ustar").replace(263, 2, "00");
  const auto add = [](unsigned sum, unsigned char byte) { return sum + byte; };
  put_octal(148, 6, std::accumulate(header.begin(), header.end(), 0u, add));
  return header;
}

// A record starts with its own length, digits included.
std::string PaxRecord(const std::string& key, const std::string& value) {
  const std::string rest = " " + key + "=" + value + "\n";
  size_t length = rest.size();
  while (length != rest.size() + std::to_string(length).size()) length++;
  return std::to_string(length) + rest;
}

std::string Headers(const std::string& name, uint64_t bytes, uint64_t changed) {
  const std::string plain = Header(name, '0', bytes, changed);
  if (name.size() <= kNameBytes && bytes <= kMostOctal) return plain;
  const std::string records = PaxRecord("path", name) + PaxRecord("size", std::to_string(bytes));
  return Header("PaxHeader", 'x', records.size(), changed) + records + PaddingAfter(records.size()) + plain;
}

}  // namespace

void StreamTar(const std::vector<TarEntry>& entries, const std::function<void(std::string_view)>& take) {
  for (const TarEntry& entry : entries) {
    const Descriptor file = Opened(entry.path, O_RDONLY | O_NOFOLLOW);
    const struct stat status = StatusOf(file);
    const uint64_t bytes = status.st_size;
    take(Headers(entry.name, bytes, status.st_mtime));
    for (uint64_t at = 0; at < bytes; at += kPieceBytes) take(ReadExactly(file, at, std::min(kPieceBytes, bytes - at)));
    take(PaddingAfter(bytes));
  }
  take(std::string(2 * kBlockBytes, '\0'));
}

}  // namespace rhpc
