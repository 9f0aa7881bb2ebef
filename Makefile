.PHONY: demo test zip bench lint docs

QGIS = scripts/with-qgis

# make demo [INPUT=image.tif [ADDED=height.tif] [CATEGORIES=5]]
demo:
	@$(QGIS) python3 -m scripts.demo

# make test [ARGS="-k inspector"]
test:
	@$(QGIS) --desktop python3 -m pytest $(ARGS)

zip:
	@python3 scripts/make_zip.py

# make bench [ONLY="fit predict"]
bench:
	@$(QGIS) --desktop python3 -m benchmarks $(ONLY)

lint:
	@scripts/lint

# Everything in the repository that is generated: the parameter reference, models and pictures.
# The picture of the report needs chromium.
docs:
	@$(QGIS) --desktop python3 -m scripts.reference
	@$(MAKE) demo && cp demo/layers.png docs/images/
	@chromium --headless --no-sandbox --disable-background-networking --hide-scrollbars \
		--window-size=1000,845 --screenshot=docs/images/report.png demo/report.html
	@$(QGIS) --desktop python3 -m scripts.screenshot
