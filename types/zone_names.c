/*
 * Which zone Cassandra takes each name for, on Java 17. A name picks a place and not an offset, so
 * PST in July is summer time. Where places share a name, Java's choice is not always the best
 * known.
 */
#include "types/zone_names.h"

#include "base/byte_reader.h"

static const struct {
    const char *zone;
    const char *short_names;
    const char *long_names; /* Without the " Time" that ends each. */
} places[] = {
    {"Africa/Abidjan", "ATT|GHST|IST|IT",
     "British Summer|British|Ghana Mean|Ghana Summer|Greenwich Mean|Irish Standard|Irish|Troll"},
    {"Africa/Johannesburg", "SAST|SAT", "South Africa Standard|South Africa Summer|South Africa"},
    {"Africa/Lagos", "WAST|WAT", "West Africa Standard|West Africa Summer|West Africa"},
    {"Africa/Maputo", "CAST|CAT",
     "Central Africa|Central African Summer|Central African|Western African"},
    {"Africa/Nairobi", "EAT", "East Africa|Eastern Africa|Eastern African Summer"},
    {"America/Argentina/Buenos_Aires", "ARST|ART", "Argentina Standard|Argentina Summer|Argentina"},
    {"America/Asuncion", "PYST|PYT", "Paraguay Standard|Paraguay Summer|Paraguay"},
    {"America/Bogota", "COST|COT", "Colombia Standard|Colombia Summer|Colombia"},
    {"America/Caracas", "VEST|VET", "Venezuela Summer|Venezuela"},
    {"America/Cayenne", "GFST|GFT", "French Guiana Summer|French Guiana"},
    {"America/Chicago", "CDT|CST|CT", "Central Daylight|Central Standard|Central"},
    {"America/Denver", "MDT|MST", "Mountain Daylight|Mountain Standard|Mountain"},
    {"America/Guayaquil", "ECST|ECT", "Ecuador Summer|Ecuador"},
    {"America/Guyana", "GYST|GYT", "Guyana Summer|Guyana"},
    {"America/Halifax", "ADT|AST|AT", "Atlantic Daylight|Atlantic Standard|Atlantic"},
    {"America/Havana", "", "Cuba Daylight|Cuba Standard|Cuba"},
    {"America/Juneau", "AKDT|AKST|AKT", "Alaska Daylight|Alaska Standard|Alaska"},
    {"America/La_Paz", "BOST|BOT", "Bolivia Summer|Bolivia"},
    {"America/Lima", "PEST|PET", "Peru Standard|Peru Summer|Peru"},
    {"America/Los_Angeles", "PDT|PST|PT", "Pacific Daylight|Pacific Standard|Pacific"},
    {"America/Manaus", "AMST|AMT", "Amazon Standard|Amazon Summer|Amazon"},
    {"America/Mazatlan", "", "Mexican Pacific Daylight|Mexican Pacific Standard|Mexican Pacific"},
    {"America/Miquelon", "PMDT|PMST|PMT",
     "St. Pierre & Miquelon Daylight|St. Pierre & Miquelon Standard|St. Pierre & Miquelon"},
    {"America/Montevideo", "UYST|UYT", "Uruguay Standard|Uruguay Summer|Uruguay"},
    {"America/New_York", "EDT|EST|ET", "Eastern Daylight|Eastern Standard|Eastern"},
    {"America/Noronha", "FNST|FNT",
     "Fernando de Noronha Standard|Fernando de Noronha Summer|Fernando de Noronha"},
    {"America/Nuuk", "WGST|WGT", "West Greenland Standard|West Greenland Summer|West Greenland"},
    {"America/Paramaribo", "SRST|SRT", "Suriname Summer|Suriname"},
    {"America/Punta_Arenas", "", "Punta Arenas Standard|Punta Arenas"},
    {"America/Rio_Branco", "ACST|ACT", "Acre Standard|Acre Summer|Acre"},
    {"America/Santiago", "", "Chile Standard"},
    {"America/Sao_Paulo", "BRST|BRT", "Brasilia Standard|Brasilia Summer|Brasilia"},
    {"America/Scoresbysund", "EGST|EGT",
     "East Greenland Standard|East Greenland Summer|East Greenland"},
    {"America/St_Johns", "NDT|NST|NT", "Newfoundland Daylight|Newfoundland Standard|Newfoundland"},
    {"America/Tijuana", "", "Northwest Mexico Daylight|Northwest Mexico Standard|Northwest Mexico"},
    {"Antarctica/Casey", "", "Australian Western|Casey"},
    {"Antarctica/Davis", "DAVST|DAVT", "Davis Summer|Davis"},
    {"Antarctica/Mawson", "MAWST|MAWT", "Mawson Summer|Mawson"},
    {"Antarctica/Palmer", "CLST|CLT", "Chile Summer|Chile"},
    {"Antarctica/Rothera", "ROTST|ROTT", "Rothera Summer|Rothera"},
    {"Antarctica/Vostok", "VOSST|VOST", "Vostok Summer|Vostok"},
    {"Asia/Almaty", "ALMST|ALMT|QOSST|QOST",
     "Alma-Ata Summer|Alma-Ata|East Kazakhstan|Kostanay Summer|Kostanay"},
    {"Asia/Anadyr", "ANAST|ANAT", "Anadyr Standard|Anadyr Summer|Anadyr"},
    {"Asia/Aqtobe", "AQTST|AQTT|ORAST|ORAT|QYZST|QYZT",
     "Aqtau Summer|Aqtau|Aqtobe Summer|Aqtobe|Atyrau Daylight|Atyrau|Oral Summer|Oral|Qyzylorda "
     "Summer|Qyzylorda|West Kazakhstan"},
    {"Asia/Ashgabat", "TMST|TMT", "Turkmenistan Standard|Turkmenistan Summer|Turkmenistan"},
    {"Asia/Baku", "AZST|AZT", "Azerbaijan Standard|Azerbaijan Summer|Azerbaijan"},
    {"Asia/Bangkok", "CIT|CXST|CXT|ICST|ICT",
     "Christmas Island Summer|Christmas Island|Indochina Summer|Indochina"},
    {"Asia/Barnaul", "", "Barnaul Daylight|Barnaul Standard|Barnaul"},
    {"Asia/Bishkek", "KGST|KGT", "Kirgizstan Summer|Kirgizstan|Kyrgyzstan"},
    {"Asia/Dhaka", "BDST|BDT", "Bangladesh Standard|Bangladesh Summer|Bangladesh"},
    {"Asia/Dili", "TLST|TLT", "East Timor|Timor-Leste Summer|Timor-Leste"},
    {"Asia/Dubai", "REST|RET|SCST|SCT",
     "Gulf Daylight|Gulf Standard|Gulf|Reunion Summer|Reunion|Réunion|Seychelles "
     "Summer|Seychelles"},
    {"Asia/Dushanbe", "TJST|TJT", "Tajikistan Summer|Tajikistan"},
    {"Asia/Hong_Kong", "HKST|HKT", "Hong Kong Standard|Hong Kong Summer|Hong Kong"},
    {"Asia/Hovd", "HOVST|HOVT", "Hovd Standard|Hovd Summer|Hovd"},
    {"Asia/Irkutsk", "IRKST|IRKT", "Irkutsk Standard|Irkutsk Summer|Irkutsk"},
    {"Asia/Jakarta", "WIB|WIST", "West Indonesia Summer|West Indonesia|Western Indonesia"},
    {"Asia/Jayapura", "EIST|WIT", "East Indonesia Summer|East Indonesia|Eastern Indonesia"},
    {"Asia/Jerusalem", "", "Israel Daylight|Israel Standard|Israel"},
    {"Asia/Kabul", "AFST|AFT", "Afghanistan Summer|Afghanistan"},
    {"Asia/Kamchatka", "PETST|PETT",
     "Petropavlovsk-Kamchatski Standard|Petropavlovsk-Kamchatski Summer|Petropavlovsk-Kamchatski"},
    {"Asia/Karachi", "PKST|PKT", "Pakistan Standard|Pakistan Summer|Pakistan"},
    {"Asia/Kathmandu", "NPST|NPT", "Nepal Summer|Nepal"},
    {"Asia/Kolkata", "IDT", "India Daylight|India Standard|India"},
    {"Asia/Krasnoyarsk", "KRAST|KRAT", "Krasnoyarsk Standard|Krasnoyarsk Summer|Krasnoyarsk"},
    {"Asia/Kuching", "BNST|BNT|MYST|MYT",
     "Brunei Darussalam|Brunei Summer|Brunei|Malaysia Summer|Malaysia"},
    {"Asia/Magadan", "MAGST|MAGT", "Magadan Standard|Magadan Summer|Magadan"},
    {"Asia/Makassar", "CIST|WITA", "Central Indonesia Summer|Central Indonesia"},
    {"Asia/Manila", "", "Philippine Standard|Philippine Summer|Philippine"},
    {"Asia/Novosibirsk", "NOVST|NOVT", "Novosibirsk Standard|Novosibirsk Summer|Novosibirsk"},
    {"Asia/Omsk", "OMSST|OMST", "Omsk Standard|Omsk Summer|Omsk"},
    {"Asia/Riyadh", "SYOST|SYOT", "Arabian Daylight|Arabian Standard|Arabian|Syowa Summer|Syowa"},
    {"Asia/Sakhalin", "SAKST|SAKT", "Sakhalin Standard|Sakhalin Summer|Sakhalin"},
    {"Asia/Seoul", "KDT|KST|KT", "Korean Daylight|Korean Standard|Korean"},
    {"Asia/Shanghai", "", "China Daylight|China Standard|China"},
    {"Asia/Singapore", "SGST|SGT", "Singapore Standard|Singapore Summer|Singapore"},
    {"Asia/Srednekolymsk", "SREDT|SRET", "Srednekolymsk Daylight|Srednekolymsk"},
    {"Asia/Taipei", "", "Taipei Daylight|Taipei Standard|Taipei"},
    {"Asia/Tashkent", "UZST|UZT", "Uzbekistan Standard|Uzbekistan Summer|Uzbekistan"},
    {"Asia/Tbilisi", "GEST|GET", "Georgia Standard|Georgia Summer|Georgia"},
    {"Asia/Tehran", "IRDT|IRST|IRT", "Iran Daylight|Iran Standard|Iran"},
    {"Asia/Thimphu", "BTST|BTT", "Bhutan Summer|Bhutan"},
    {"Asia/Tokyo", "JDT|JST|JT", "Japan Daylight|Japan Standard|Japan"},
    {"Asia/Tomsk", "", "Tomsk Daylight|Tomsk Standard|Tomsk"},
    {"Asia/Ulaanbaatar", "CHOST|CHOT|ULAST|ULAT",
     "Ulaanbaatar Standard|Ulaanbaatar Summer|Ulaanbaatar"},
    {"Asia/Urumqi", "XJDT|XJT", "Xinjiang Daylight|Xinjiang Standard|Xinjiang"},
    {"Asia/Vladivostok", "VLAST|VLAT", "Vladivostok Standard|Vladivostok Summer|Vladivostok"},
    {"Asia/Yakutsk", "YAKST|YAKT", "Yakutsk Standard|Yakutsk Summer|Yakutsk"},
    {"Asia/Yangon", "CCST|CCT|MMST|MMT",
     "Cocos Islands Summer|Cocos Islands|Myanmar Summer|Myanmar"},
    {"Asia/Yekaterinburg", "YEKST|YEKT",
     "Yekaterinburg Standard|Yekaterinburg Summer|Yekaterinburg"},
    {"Asia/Yerevan", "", "Armenia Standard|Armenia Summer|Armenia"},
    {"Atlantic/Azores", "AZOST|AZOT", "Azores Standard|Azores Summer|Azores"},
    {"Atlantic/Canary", "WEST|WET",
     "Western European Standard|Western European Summer|Western European"},
    {"Atlantic/Cape_Verde", "CVST|CVT", "Cape Verde Standard|Cape Verde Summer|Cape Verde"},
    {"Atlantic/South_Georgia", "GDT|GST|GT", "South Georgia Daylight|South Georgia"},
    {"Atlantic/Stanley", "FKST|FKT",
     "Falkland Islands Standard|Falkland Islands Summer|Falkland Islands"},
    {"Australia/Adelaide", "ACDT",
     "Australian Central Daylight|Australian Central Standard|Central Australia"},
    {"Australia/Eucla", "ACWDT|ACWST|ACWT",
     "Australian Central Western Daylight|Australian Central Western Standard|Australian Central "
     "Western"},
    {"Australia/Lord_Howe", "LHDT|LHST|LHT", "Lord Howe Daylight|Lord Howe Standard|Lord Howe"},
    {"Australia/Perth", "AWDT|AWST|AWT",
     "Australian Western Daylight|Australian Western Standard|Western Australia"},
    {"Australia/Sydney", "AEDT|AEST|AET",
     "Australian Eastern Daylight|Australian Eastern Standard|Eastern Australia"},
    {"Etc/UTC", "", "Coordinated Universal"},
    {"Europe/Astrakhan", "", "Astrakhan Standard|Astrakhan"},
    {"Europe/Bucharest", "EEST|EET",
     "Eastern European Standard|Eastern European Summer|Eastern European"},
    {"Europe/Istanbul", "TRST|TRT", "Turkey Summer|Turkey"},
    {"Europe/Kirov", "", "Moscow Daylight"},
    {"Europe/Moscow", "MSD|MSK|MT", "Moscow Standard|Moscow Summer|Moscow"},
    {"Europe/Paris", "CEST|CET|MEST|MET",
     "Central European Standard|Central European Summer|Central European|Middle Europe "
     "Summer|Middle Europe"},
    {"Europe/Samara", "SAMST|SAMT", "Samara Standard|Samara Summer|Samara"},
    {"Europe/Saratov", "", "Saratov Standard|Saratov"},
    {"Europe/Ulyanovsk", "", "Ulyanovsk Standard|Ulyanovsk"},
    {"Europe/Volgograd", "", "Volgograd Standard|Volgograd Summer|Volgograd"},
    {"Indian/Chagos", "IOST|IOT",
     "Indian Ocean Territory Summer|Indian Ocean Territory|Indian Ocean"},
    {"Indian/Maldives", "MVST|MVT|TFST|TFT",
     "French Southern & Antarctic Lands Summer|French Southern & Antarctic Lands|French Southern & "
     "Antarctic|Maldives Summer|Maldives"},
    {"Indian/Mauritius", "MUST|MUT", "Mauritius Standard|Mauritius Summer|Mauritius"},
    {"Pacific/Apia", "WSDT|WSST|WST", "Apia Daylight|Apia Standard|Apia"},
    {"Pacific/Auckland", "NZDT|NZST|NZT", "New Zealand Daylight|New Zealand Standard|New Zealand"},
    {"Pacific/Bougainville", "BST|BT", "Bougainville Daylight|Bougainville Standard|Bougainville"},
    {"Pacific/Chatham", "CHADT|CHAST|CHAT", "Chatham Daylight|Chatham Standard|Chatham"},
    {"Pacific/Easter", "EASST|EAST", "Easter Island Standard|Easter Island Summer|Easter Island"},
    {"Pacific/Efate", "VUST|VUT", "Vanuatu Standard|Vanuatu Summer|Vanuatu"},
    {"Pacific/Fakaofo", "TKST|TKT", "Tokelau Summer|Tokelau"},
    {"Pacific/Fiji", "FJST|FJT", "Fiji Standard|Fiji Summer|Fiji"},
    {"Pacific/Galapagos", "GALST|GALT", "Galapagos Summer|Galapagos"},
    {"Pacific/Gambier", "GAMST|GAMT", "Gambier Summer|Gambier"},
    {"Pacific/Guadalcanal", "PONST|PONT|SBST|SBT",
     "Pohnpei Summer|Ponape|Solomon Is. Summer|Solomon Is.|Solomon Islands"},
    {"Pacific/Guam", "ChDT|ChST|ChT", "Chamorro Daylight|Chamorro Standard|Chamorro"},
    {"Pacific/Honolulu", "HADT|HAST|HAT|HDT|HST",
     "Hawaii-Aleutian Daylight|Hawaii-Aleutian Standard|Hawaii-Aleutian"},
    {"Pacific/Kanton", "PHOST|PHOT",
     "Kanton Daylight|Kanton Standard|Kanton|Phoenix Is. Summer|Phoenix Is.|Phoenix Islands"},
    {"Pacific/Kiritimati", "LINST|LINT", "Line Is. Summer|Line Is.|Line Islands"},
    {"Pacific/Kosrae", "KOSST|KOST", "Kosrae Summer|Kosrae"},
    {"Pacific/Marquesas", "MARST|MART", "Marquesas Summer|Marquesas"},
    {"Pacific/Nauru", "NRST|NRT", "Nauru Summer|Nauru"},
    {"Pacific/Niue", "NUST|NUT", "Niue Summer|Niue"},
    {"Pacific/Norfolk", "NFST|NFT",
     "Norfolk Island Daylight|Norfolk Island Standard|Norfolk Island"},
    {"Pacific/Noumea", "NCST|NCT", "New Caledonia Standard|New Caledonia Summer|New Caledonia"},
    {"Pacific/Pago_Pago", "SDT|SST|ST", "Samoa Daylight|Samoa Standard|Samoa"},
    {"Pacific/Palau", "PWST|PWT", "Palau Summer|Palau"},
    {"Pacific/Pitcairn", "", "Pitcairn Daylight|Pitcairn"},
    {"Pacific/Port_Moresby", "CHUST|CHUT|DDUST|DDUT|PGST|PGT",
     "Chuuk Summer|Chuuk|Dumont-d'Urville Summer|Dumont-d'Urville|Dumont-d’Urville|Papua New "
     "Guinea Summer|Papua New Guinea"},
    {"Pacific/Rarotonga", "CKHST|CKT",
     "Cook Islands Half Summer|Cook Islands Standard|Cook Islands"},
    {"Pacific/Tahiti", "TAHST|TAHT", "Tahiti Summer|Tahiti"},
    {"Pacific/Tarawa", "GILST|GILT|MHST|MHT|TVST|TVT|WAKST|WAKT|WFST|WFT",
     "Gilbert Is. Summer|Gilbert Is.|Gilbert Islands|Marshall Islands Summer|Marshall "
     "Islands|Tuvalu Summer|Tuvalu|Wake Island|Wake Summer|Wake|Wallis & Futuna Summer|Wallis & "
     "Futuna"},
    {"Pacific/Tongatapu", "TOST|TOT", "Tonga Standard|Tonga Summer|Tonga"},
};

static bool is_listed(const char *names, struct bytes name) {
    struct byte_reader reader = byte_reader_of(bytes_of_text(names));
    while (reader.remaining_bytes > 0) {
        if (bytes_equal(byte_reader_take_until(&reader, '|'), name)) {
            return true;
        }
    }
    return false;
}

const char *zone_names_resolve(const char *name) {
    static const char ending[] = " Time";
    struct bytes stem = bytes_of_text(name);
    bool is_long =
        stem.length > strlen(ending) && strcmp(name + stem.length - strlen(ending), ending) == 0;
    stem.length -= is_long ? strlen(ending) : 0;

    for (size_t index = 0; index < ARRAY_LENGTH(places); index++) {
        if (is_listed(is_long ? places[index].long_names : places[index].short_names, stem)) {
            return places[index].zone;
        }
    }

    /* Java has these of tzdata's names in no locale, and so does not read them. */
    bool is_offset = strstr(name, "GMT") != NULL && strpbrk(name, "+-") != NULL;
    return is_offset || is_listed("Etc/GMT0|Factory|ROC", bytes_of_text(name)) ? "" : name;
}
