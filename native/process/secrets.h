// Masks what tables/secrets.ts calls a secret. It takes time in proportion to the text, does not recurse, and uses no
// floating point, since it runs on the app's thread.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace rhpc {

std::string MaskText(std::string_view text);
std::vector<std::string> MaskCommand(const std::vector<std::string>& words);
std::string MaskVariable(std::string_view name, std::string_view value);

// With letters for each mask, which a shell would take for a pattern.
std::string ForFileName(std::string masked);

}  // namespace rhpc
