// What "on" means in a switch's variable, as tables/switches.ts says.
#pragma once

#include <strings.h>

#include <algorithm>
#include <string_view>

#include "switch_words.h"

namespace rhpc {

inline bool MeansOn(std::string_view value) {
  constexpr std::string_view kSpace = " \t\n\r";
  value.remove_prefix(std::min(value.size(), value.find_first_not_of(kSpace)));
  value = value.substr(0, value.find_last_not_of(kSpace) + 1);
  if (value.find_first_not_of("0123456789") == value.npos) return value.find_first_not_of('0') != value.npos;
  return std::any_of(std::begin(kOnWords), std::end(kOnWords), [&](std::string_view word) {
    return word.size() == value.size() && strncasecmp(word.data(), value.data(), word.size()) == 0;
  });
}

}  // namespace rhpc
