"""What a device's name says it is for.

The words are English, German, Dutch, French, Spanish, Italian, Portuguese, Swedish, Polish and Chinese.
They have no accents.
Most may stand inside a compound, as in Kellersensor; those that would then match too much are marked with \\b.
"""

import re
import unicodedata
from typing import Literal

Purpose = Literal["freezer", "fridge", "dishwasher", "washer", "dryer", "window", "cellar", "cold place", "damp place"]

_CELLAR = r"cellar|basement|crawl ?space|keller|kelder|\bcave\b|sous sol|sotano|cantina|porao|kallare|piwnic|地下室"
_WORDS: dict[Purpose, str] = {
    "freezer": r"freezer|gefrier|tiefkue?hl|vriezer|vrieskist|congela|\bfrys|zamrazar|冰柜|冷冻",
    "fridge": r"fridge|refrigera|kue?hlschrank|koelkast|frigo|nevera|geladeira|kylskap|\bkyl\b|lodowk|冰箱",
    "dishwasher": r"dish ?washer|spue?lmaschine|geschirrspue?l|vaatwas|lave ?vaisselle|lavavajillas|lavastoviglie"
    r"|lava ?louca|diskmaskin|zmywark|洗碗机",
    "washer": r"(?<!pressure )washer|washing|waschmaschine|wasmachine|lave ?linge|machine a laver|lavadora|lavatrice"
    r"|maquina de lavar|tvattmaskin|pralk|洗衣机",
    "dryer": r"(?<!hair )(?<!hair)(?<!towel )dr[yi]er|tumble|(?<!haar)(?<!handtuch)trockner|(?<!haar)droger"
    r"|seche ?linge|secadora|asciugatrice|torktumlare|suszark|烘干机|干衣机",
    "window": r"window|fenster|\braam|raam\b|fenetre|ventana|finestra|janela|fonster|\bokno|窗",
    "cellar": _CELLAR,
    "cold place": r"outdoor|outside|garden|greenhouse|balcon|terrace|patio|garage|\bshed\b|attic|\bloft\b|au(ss|ß)en"
    r"|garten|gewae?chshaus|balkon|terrass|schuppen|dachboden|buiten|tuin|schuur|zolder|exterieur|jardi[nm]|\bserre\b"
    r"|grenier|exterior|invernadero|garaje|estern[oa]|giardino|utomhus|\bute\b|vaxthus|zewnatrz|ogrod|garaz|室外|阳台|车库",
    "damp place": _CELLAR + r"|bath|shower|laundry|attic|\bbad\b|badezimmer|dusche|waschkue?che|dachboden|badkamer"
    r"|zolder|salle de bain|buanderie|\bbano\b|bagno|banheiro|badrum|lazienk|浴室|卫生间",
}


def purposes_of(name: str) -> set[Purpose]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:300])
    letters = unicodedata.normalize("NFKD", spaced.lower().replace("ł", "l"))
    words = re.sub(r"[\W\d_]+", " ", "".join(letter for letter in letters if not unicodedata.combining(letter)))
    return {purpose for purpose, pattern in _WORDS.items() if re.search(pattern, words)}
