# make install         the program, its man page and the manual; takes PREFIX and DESTDIR
# make uninstall       removes those, and no data
# make deb             $(BUILD)/stationdb_VERSION_ARCHITECTURE.deb, with systemd units

PREFIX ?= /usr/local
DEB_MAINTAINER ?= stationdb <root@localhost>

# With the pictures, the schema and the examples that its pages link to.
MANUAL = README.md LICENSE $(wildcard docs/*.* docs/*/*.* examples/*.* examples/python/*.* \
	examples/go/* examples/java/pom.xml examples/java/src/*/* examples/node/*.*)

.PHONY: install uninstall deb

$(BUILD)/stationdb.1: $(BUILD)/stationdb packaging/make-man-page packaging/help-to-roff.awk
	packaging/make-man-page $< >$@

install: $(BUILD)/stationdb $(BUILD)/stationdb.1
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/stationdb
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" $(BUILD)/stationdb.1
	@for file in $(MANUAL); do \
		install -D -m 644 $$file "$(DESTDIR)$(PREFIX)/share/doc/stationdb/$$file" || exit; \
	done

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/stationdb" "$(DESTDIR)$(PREFIX)/share/man/man1/stationdb.1"
	rm -rf "$(DESTDIR)$(PREFIX)/share/doc/stationdb"

deb: deps
	@rm -rf $(BUILD)/deb $(BUILD)/stationdb_*.deb
	@$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/stationdb
	packaging/make-deb $(BUILD)/deb $(BUILD) "$(DEB_MAINTAINER)"

include packaging/dist.mk
