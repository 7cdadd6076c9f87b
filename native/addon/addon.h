// What the addon's parts share. aggregator/store/addon.ts declares its exports and says what they take.
#pragma once
#include <napi.h>

#include <cerrno>
#include <system_error>

#include "format/decoder.h"

namespace rhpc {

void ExportFormat(Napi::Object exports);
void ExportScratch(Napi::Object exports);
void ExportEndpoints(Napi::Object exports);
void ExportSymbols(Napi::Object exports);
void ExportReplay(Napi::Object exports);

inline int64_t IntegerOf(Napi::Value value) { return value.As<Napi::Number>().Int64Value(); }

// The exception at hand as Node's own would be, with a `code` where callers act on one.
Napi::Error CurrentError(Napi::Env env);

template <typename Body>
auto Guarded(Napi::Env env, Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception&) {
    throw CurrentError(env);
  }
}

// The elements of a typed array that has at least `length`.
template <typename Element>
Element* ElementsOf(Napi::Value value, size_t length) {
  auto array = value.As<Napi::TypedArrayOf<Element>>();
  if (array.ByteLength() < length * sizeof(Element)) throw Napi::RangeError::New(value.Env(), "an array is too short");
  return array.Data();
}

// A copy of a typed array's bytes.
template <typename Element>
std::vector<Element> VectorOf(Napi::Value value) {
  const auto array = value.As<Napi::TypedArray>();
  const auto* first = reinterpret_cast<Element*>(static_cast<char*>(array.ArrayBuffer().Data()) + array.ByteOffset());
  return {first, first + array.ByteLength() / sizeof(Element)};
}

// What `convert` makes of each element of an array.
template <typename Convert>
auto MapOf(Napi::Value value, Convert convert) {
  const auto array = value.As<Napi::Array>();
  std::vector<decltype(convert(value))> all;
  for (uint32_t at = 0; at < array.Length(); at++) all.push_back(convert(array.Get(at)));
  return all;
}

template <typename Number>
Napi::Float64Array DoublesOf(Napi::Env env, const std::vector<Number>& values) {
  auto array = Napi::Float64Array::New(env, values.size());
  std::copy(values.begin(), values.end(), array.Data());
  return array;
}

inline std::string TextOf(Napi::Value value) { return value.As<Napi::String>().Utf8Value(); }

}  // namespace rhpc
