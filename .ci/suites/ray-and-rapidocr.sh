# RapidOCR and a Ray cluster, on the wheel that python.sh has just installed.
make test-ecosystem REUSE_WHEEL=yes
