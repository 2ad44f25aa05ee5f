# The picture examples, copied out of the tree and built against an installed ortkit that was then moved.
deps=${ORTKIT_DEPS:-${XDG_CACHE_HOME:-$HOME/.cache}/ortkit-dev}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "${ORTKIT_BUILD:-build/release}" --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$scratch/moved"
cp -r examples/{common,detect,ocr} "$scratch"
for example in detect ocr; do
  cmake -S "$scratch/$example" -B "$scratch/$example/build" -DCMAKE_PREFIX_PATH="$scratch/moved" >/dev/null
  cmake --build "$scratch/$example/build" --parallel 2 >/dev/null
done
"$scratch/detect/build/ortkit-detect" "$deps/models/yolov8" "$deps/photos/astronaut.png" --size 320 | grep FACE
"$scratch/ocr/build/ortkit-ocr" "$deps/models/ppocr" docs/ocr.png | grep "upside down"
