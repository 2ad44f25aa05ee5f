# An installed tree still works after it has been moved, and a project outside the checkout builds against it.
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
deps=${ORTKIT_DEPS:-${XDG_CACHE_HOME:-$HOME/.cache}/ortkit-dev}
model=$deps/models/ppocr/ch_PP-OCRv4_rec_infer.onnx
prefix="$scratch/moved here"

make install PREFIX="$scratch/installed" >/dev/null
mv "$scratch/installed" "$prefix"
cp -r examples/front_door "$scratch"
cd "$scratch"
cmake -S front_door -B build -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build build >/dev/null

env -i build/front_door "$model" | tee example.txt
grep -qF "ran on cpu with $prefix/lib/ortkit/libonnxruntime" example.txt
grep -qF "80 steps of 6625 classes; the first step is class 0" example.txt

ln -s "$prefix/bin/ortkit" linked
for command in "$prefix/bin/ortkit" ./linked; do
  env -i "$command" inspect "$model" --json >inspect.json
  grep -qF "\"path\": \"$prefix/lib/ortkit/libonnxruntime" inspect.json
done

# The library starts on any machine, and shows its users nothing but its own API.
if readelf -d "$prefix/bin/ortkit" "$prefix/lib/libortkit.so" | grep -E 'NEEDED.*(onnxruntime|cuda|nvinfer)'; then
  exit 1
fi
if nm -DC --defined-only "$prefix/lib/libortkit.so" | grep -E ' [TWV] (fmt|nlohmann|ortkit::(session|runtime))::'; then
  exit 1
fi
