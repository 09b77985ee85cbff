//! The words that say what an amount is, and which name it belongs to, in Japanese, Korean and English.
//!
//! They match normalised text in lower case, where `@` is a name. In a pattern, `\b` is an ASCII word boundary.

use super::cue::{Cue, Screen};

macro_rules! cues {
    ($($(#[$note:meta])* $name:ident = $($part:expr),+;)*) => {
        $($(#[$note])* pub(super) static $name: Cue = Cue::new(&[$($part),+]);)*

        #[test]
        fn both_engines_read_every_cue_alike() {
            let cases = include_str!("../../../../../cases/prose.jsonl").lines().chain(include_str!("../../../../../cases/prose-more.jsonl").lines().step_by(4));
            for case in cases.map(|line| line.parse::<crate::json::Value>().unwrap()) {
                let text = case["text"].as_str().unwrap().to_lowercase();
                for words in text.split(|c: char| c.is_ascii_digit()) {
                    $(assert_eq!($name.light().is_match(words), (*$name).is_match(words), "{} on {words}", stringify!($name));)*
                }
            }
        }
    };
}

/// Money that is not an allocation: a rate, a goal, a limit, a price.
const OTHER_MONEY: &str = concat!(
    "単価|単金|あたり|当たり|につき|1[件人名回本社台枠]|月額|日額|月々|毎月|毎週|毎日|月平均|日予算|平均|売上|売り上げ|収益|利益|粗利|受注|商談|年商|目標|効果|回収|削減|節約|節減|",
    "損失|損害|最低|最小|下限|上限|最大|基準|相場|定価|価格|料金|時給|年収|給与|差額|浮いた|余った|市場規模|補助金|助成金|資本金|",
    "단가|[건명회인릭일월주곳개석대] ?당|매월|매달|매주|하루|월평균|평균|매출|수익|이익|수주|목표|효과|회수|절감|절약|손실|피해|최소|최저|하한|상한|한도|최대|기준|시세|가격|요금|연봉|차액|지원금|",
    r"\b(?:cp[acmlv]|cac|ltv|aov|arpu|arr|mrr|acv|ro[ia]s?|per|unit|daily|weekly|monthly|hourly|average|averag\w+|revenues?|sales of|pipeline|profits?|",
    r"bookings|goals?|target(?:ing)? of|targeting|returns?|sav(?:e|es|ed|ing|ings)|loss(?:es)?|min|minimums?|floor|threshold|at least|max|maximum|ceiling|caps?|limit|",
    r"priced?s?|rates?|fees?|bids?|salary|worth|valued?|generat\w+|yield\w*|earn\w*|bring\w* in|freed|free\w* up)\b",
);
const PAST: &str = concat!(
    "昨年|前年|去年|前回|前期|昨期|先月|前月|前四半期|以前|従来|これまで|過去|当初|実績|来期|来年|次回|次期|翌年|",
    "작년|지난|전년|전기|이전|기존|과거|당초|실적|내년|다음 (?:분기|해)|",
    r"\b(?:last (?:\w+ )?(?:year|quarter|month|time|cycle|season|campaign)|previous(?:ly)?|prior|earlier|originally|formerly|historically|a year ago|used to|next (?:year|cycle))\b",
);
const PERIOD: &str = concat!(
    r"初月|翌月|初週|初回|前半|後半|上期|下期|上半期|下半期|最初の|最終月|\d+[かヶカケ]月目|第\d(?:四半期|週|フェーズ|弾)|\d+月(?:は|に|分|:| |$)|",
    r"첫 ?(?:달|째|주|번째)|둘째|셋째|다음 달|마지막 달|상반기|하반기|초기|\d분기|\d+월(?:에|은|분|:| |$)|\d단계|",
    r"\b(?:(?:first|second|third|fourth|final|last|opening|next|following) (?:two |three )?(?:month|week|half|phase|quarter|wave)s?|q[1-4]|h[12]|(?:month|phase|week) \d|",
    r"up ?front|front-load\w*|january|february|march|april|june|july|august|september|october|november|december|in may|jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)\b",
);
const HEDGE: &str =
    r"約|およそ|おおよそ|ほぼ|약|대략|~|\b(?:about|around|roughly|approximately|approx\.?|nearly|almost|some)\b";
/// Words that may stand between a cue and its amount.
const FILLER: &str = concat!(
    r"(?:[はがをものでと:=|(,、 ]|として|である|となる|額|高|金額|予算|費|度|合計|総額|計|約|およそ|想定|見込み|配分|出稿|支出|年間|",
    "[은는이가을를의인도]|으로|에는|에|액|금액|예산|비용|총|합계|약|해|분기|배정|집행|연간|",
    r"\b(?:is|was|are|were|of|at|to|a|an|the|about|around|roughly|approximately|under|below|over|only|just|near|total|budget|spend|cost|amount|set|be|will|click|lead|seat|user|head|person|month|an additional)\b|'s|~)*",
);
const PARTICLE: &str = "(?:には?|にも|へは?|への|へも|では?|は|も|が|を|の|として|について[はも]?|に対して[はも]?|向けに[はも]?|에는?|에도|에게|은|는|이|가|도|의|을|를|으?로는?|의 경우)";
const BUDGET: &str = r"(?:予算|配分|金額|費用|投資額|出稿額|割当|割り当て|예산|배정|배분|금액|비용|투자액|\b(?:budget|allocation|amount|spend|funding|investment|cost|share|line)\b)";
const EACH_WORDS: &str =
    r"各|それぞれ|ずつ|いずれも|ともに|どちらも|一律|각각|각 |씩|둘 다|\b(?:each|apiece|both|respectively)\b";
const GETS: &str = r"(?:gets?|receives?|takes?|has|have|keeps?|is|are|stays|remains|comes in|sits|holds|accounts for|be|given|allocated|allotted|assigned|funded|budgeted|set)";

/// Words that repeat the last amount.
pub(super) const SAME_AMOUNT: [&str; 8] =
    ["同額", "同じ金額", "같은 금액", "동일한 금액", "동일 금액", "동액", "the same amount", "an equal amount"];

/// The words before and after an amount that may make it more than an exact allocation, apart from a period after it.
pub(super) static QUALIFIES_BEFORE: Screen = Screen::new(&[
    &OTHER_MONEY_ANYWHERE,
    &PAST_ANYWHERE,
    &PERIOD_ANYWHERE,
    &COMPARED,
    &HEDGED,
    &TOTAL,
    &SHARE_OF,
    &RATE_BEFORE,
]);
pub(super) static QUALIFIES_AFTER: Screen =
    Screen::new(&[&WITHHELD, &OTHER_MONEY_AFTER, &TOTAL_AFTER, &HEDGED_AFTER, &RATE_AFTER]);

cues! {
    ENGLISH_SCALE = r"^ ?(k|mm|mn|mil|m|bn|b|thousand|million|billion|grand)\b";
    /// What may follow a number that has no currency, if it is money. A counter such as 件 may not.
    AFTER_BARE_AMOUNT = r"^ *(?:$|[\n|,.、。;)(/]|[をとでずはの]|[을를은는씩과]|으로|입니다|이며|(?:to|for|into|on|and|each|in total|total|respectively|goes)\b)";

    CLAUSE_BREAK = r"[、,(|]|[—–] |\b(?:and|but|while|whereas|although|because|since|so|which|plus)\b|(?:하고|하며|하여|이고|이며|지만|으며) ";
    OTHER_MONEY_NEAR = "(?:", OTHER_MONEY, ")", FILLER, "$";
    PAST_NEAR = "(?:", PAST, ")", FILLER, "$";
    WITHHELD = r"^[はを](?:配分|使|執行|投じ|充て)[ぁ-ん]{0,2}(?:ません|ない|ず)|^[은는을를] (?:집행|배정|사용|배분)하지 않|^ (?:\w+ ){0,2}(?:unallocated|unspent|unused)\b";
    OTHER_MONEY_ANYWHERE = OTHER_MONEY;
    /// Just before an amount that is a comparison, a change, a rate or one end of a range.
    COMPARED = r"(?:\b(?:from|than|instead of|not|versus|vs\.?|compared (?:to|with)|against|by|between|up to|up|down|another|extra|additional|over|under|below|above|exceeds?|within)",
        r"(?: (?:the|a|an|its|about|roughly))*|(?:^|[^0-9])[月週日]|(?:^| )[월일주]|追加で|さらに|추가로|[0-9円원][ ]?[~〜–-]|[+±×]) ?$";
    OTHER_MONEY_AFTER = r"^ ?(?:程度|ほど|前後|정도|가량|규모|規模|相当|상당)?(?:/[^ @0-9]|/ ?(?:mo|day|click)|[×x*] ?\d|[~〜–-] ?[$¥₩]?\d|以上|以下|未満|以内|超|まで|から|より|ではなく|でなく|だった|でした|に対し|台|",
        r"[をのがは]?(?:増|減|多|少な|上乗せ|上回|下回|高く|安く|超え|削|節|抑|見込|目指|目標|回収|創出|達成|満た|上限|下限|最低|売上|収益|利益|受注|効果|コスト削|損失|単価|価値|商談|成果)|",
        r"이상|이하|미만|이내|초과|까지|에서|보다|대비|이 아니|이 아닌|대신|이었|였|짜리|",
        r"[을를의이가]? ?(?:증|감액|감소|많|적[은게]|늘|줄|더 |넘|절|기대|예상|목표|회수|창출|달성|충족|상한|하한|한도|최소|매출|수익|이익|효과|손실|가치)|",
        r"(?:per|an?|each|every) (?:day|week|month|hour|quarter|click|lead|seat|user|head|person|employee|attendee|session|unit)\b|(?:in |of )?(?:\w+ ){0,2}",
        r"(?:cp[acml]|revenues?|sales$|pipeline|profits?|bookings|savings|losses|returns?|minimum|floor|threshold|cap|ceiling|limit|value|arr)\b|",
        r"(?:per|monthly|daily|weekly|more|less|higher|lower|above|below|over(?: the)? (?:min|last)\w*|short|increase|decrease|cut|reduction|goal|in (?:\w+ )?sales|or more|or less|last (?:year|quarter|time)|previously|a year ago|saved|freed|we (?:spent|saved))\b)";
    RATE_BEFORE = r"(?:月額|毎月|月々|毎週|日額|毎日|毎年|年額|매월|매달|매주|매일|매년|하루|(?:^|[ にはへ、])[月週월주]|\b(?:daily|weekly|monthly|quarterly|annual)(?: \w+ of)?) ?$";
    RATE_AFTER = r"^ ?(?:/ ?|(?:per|an?|each|every) )(?:(?:day|week|month|mo|quarter|year)\b|[月週日年월주일년])|^ (?:daily|weekly|monthly|quarterly|annually)\b";
    /// A count and its period.
    DURATION = r"\b(?:for|over|across) (?:(?:the|all) )?(?:next |first |full )?(\w+) (day|week|month|quarter|year)s?\b|",
        r"([0-9]+|[一二三四五六七八九十]+) ?([かヶカケ箇]月|週間|日間|年間|개월|주간|주 동안|일간|일 동안|년간|년 동안)(?:$|[^目차째])";
    PAST_ANYWHERE = PAST;
    PRESENT = r"今年|今回|今期|今月|本年|今四半期|올해|이번|금년|\b(?:this (?:year|quarter|month|time|plan|cycle)|now)\b";
    PERIOD_ANYWHERE = PERIOD;
    PERIOD_AFTER = r"^ ?(?:[はを]|[은는을를] |(?:\w+ ){0,4}(?:in|for|during) (?:the )?|of (?:it|that|this|which)\b|(?:", PERIOD, "))";
    SHARE_OF = r"うち|内訳|残り|그중|그 중|이 중|중에서|(?:^| )중 |나머지|\b(?:of (?:which|that|this|it)|including|includes|split|broken|remaining|rest)\b";
    HEDGED = "(?:", HEDGE, ") ?$";
    HEDGED_AFTER = "^ ?(?:程度|ほど|前後|弱|強|정도|가량|내외)";

    TOTAL = r"(?:合計|総額|総予算|総計|総費用|総投資|小計|(?:^|[^一-龥]|策|門)計|全体|合わせ[てる]と?|あわせて|併せて|合算|トータル|全部で|しめて|全額|총|합계|전체|모두|합[쳐치하해]\S*|합산|소계|도합|",
        r"\b(?:(?:sub)?total\w*|overall|in all|all in|all told|altogether|together|combined|sum|adds? up|adding up|entire|whole|full budget)\b)",
        r"[^@、,]{0,24}[、,]? ?$";
    TOTAL_AFTER = r"^ ?(?:\w+ )?(?:in total|total|overall|in all|altogether|combined|together|between them)\b|^の(?:総|全)|^의 (?:총|전체)";
    SUBTOTAL = r"小計|合わせ|あわせ|併せ|\d(?:つ|施策|媒体|部門|項目)|[系連群策門]の?(?:合計|計|全体)|소계|합[쳐치하해]|[두세] |관련|\b(?:subtotal|together|combined|these|those|two|three|total for|between them)\b";
    BUDGET_NEAR = BUDGET, FILLER, "$";
    BUDGET_AFTER = "^ ?[の의]? ?(?:\\w+ )?", BUDGET;
    /// After an amount that the allocations only have to fit in.
    ENVELOPE = r"^ ?(?:の予算)?(?:のうち|の中|の範囲|内|の枠|中|중|내에서|한도|available)";
    EACH = EACH_WORDS;
    /// A verb that gives money, in the present or the future, just after or just before the amount.
    COMMITS_AFTER = r"^[^、,。]{0,30}?(?:(?:配分|投下|投入|投資|計上|確保|充当|配賦|拠出|支出)(?:しま[すせ]|する|し[、,て]|し$|$|予定)|(?:充て|あて|割り当て|振り向け|投じ)(?:ます|る|[、,て]|$)|",
        r"(?:使い|割り振り|回し|割き)(?:ます|[、,])|使う|(?:배정|배분|투입|투자|편성|할당|책정|집행|사용)(?:합|한다|하[고며여기]|할|해|됩|$)|씁니다)|^ (?:goes|go|will go|is (?:going|allocated|set aside|reserved|earmarked))\b";
    COMMITS_BEFORE = r"\b(?:gets?|receives?|allocat(?:e|es|ing)|assign(?:s|ing)?|put(?:s|ting)?|spend(?:s|ing)?|invest(?:s|ing)?|commit(?:s|ting)?|dedicat\w+|devot\w+|earmark\w*|reserv\w+|",
        r"set(?:ting)? aside|giv(?:e|es|ing)|fund(?:s|ing)?|direct(?:s|ing)?|(?:is|are|be) (?:allocated|allotted|given|granted|awarded|assigned|funded|budgeted)|will cost)\b(?: (?:@|a|an|the|full|with|at|about|only|just|remaining|further))* ?$";
    ALLOCATES = r"配分|投下|投入|投資|計上|確保|充当|充て|あて|割り|振り|投じ|使[いう]|回し|배정|배분|투입|투자|편성|할당|책정|집행|사용|",
        r"\b(?:allocat\w+|allot\w*|assign\w*|puts?|spend\w*|invest\w*|commit\w*|dedicat\w+|devot\w+|earmark\w*|reserv\w+|aside|gets?|receives?|goes|go|fund\w*|giv\w+)\b";
    DEMONSTRATIVE = r"(?:この|その|上記の|(?:^| )[이그] |해당 |\b(?:this|that|its|those|these) )$";

    /// Between two names, or two amounts, of one list.
    JOINER = r"^ ?(?:[、,・/&+|]|と|や|および|及び|ならびに|並びに|そして|[와과]|및|그리고|·|and|plus|as well as| )+(?:the )?$";
    ENDS_IN_JOINER = r"[^ 、,@](?:と|および|及び|[와과] | 및 | and )$";
    STARTS_WITH_JOINER = r"^(?:と[^もしはの、,@]|(?:および|及び|[와과] | 및 | and )[^、,@])[^、,@]";
    /// Between a name and its amount.
    NAME_THEN_AMOUNT = r"^(?:'s|費|비| |への|の|의|", BUDGET, "|額|액|", PARTICLE, r"|[:|=(・.—–→-]|、|,|", EACH_WORDS, "|", HEDGE,
        "|(?:配分|投下|投入|計上|確保)(?:した|する)|(?:充て|割り当て|投じ)[たる]|(?:배정|배분|투입|편성|할당|책정)(?:한|된|하는|되는|할)",
        r"|合計|総額|計|총|残りの?|나머지|\b(?:", GETS, r"|will|should|would|also|then|at|with|of|to|a|an|the|only|just|full|total|remaining|alone)\b)*$";
    POSSESSIVE = r"^(?:(?:の|への|의|'s)|(?:の|への|의|'s)? ?", BUDGET, ") ?$";
    /// Between an amount and its name.
    AMOUNT_THEN_NAME = r"^(?:(?:ずつ|씩)?(?:の予算|의 예산)?(?:[をはが]|[을를은는이] )[、,]? ?(?:それぞれ|각각 )?|(?:規模|分)?の| ?(?:규모|상당)?의 | ?(?:[:→]|->) ?|",
        r"\)? (?:(?:each|apiece|is|are|will|be|would|should|go|goes|going|of|the|budget|allocated|assigned|directed|reserved|earmarked|dedicated|committed|invested|spent|set|aside|total|in) )*",
        r"(?:to|into|for|on|in|towards?|funds?|supports?|covers?|backs?|across|between) (?:(?:the|our|each of|both) )?)$";
    LEADS_ON = r"^(?:[をは]|[을를은는] | (?:\w+ ){0,4}(?:to|into|for|on|towards?) )";
    /// Before or after a name that is only compared with.
    GLOSS = r"^ ?(?:[(/]|[、,] ?)?(?:いわゆる|通称|別名|旧称?|以下|일명|이른바|aka|a\.k\.a\.|or|formerly|(?:also |often )?(?:known as|called))?[ :、「“]*$";

    /// Who gets the money, where it is no name of the vocabulary.
    RECIPIENT_BEFORE = r"([^、,。 |:はがをも(]{0,20}[^、,。 |:ぁ-ん(0-9]|[가-힣a-z]+(?: [가-힣a-z]+)??)(?:には?|にも|へは?|として|は|も|에는?|에도|으?로|[은는])[、,]? ?(?:各|それぞれ|約|新たに|残りの?|각각? ?|약 )?$|",
        r"(\w+(?: \w+){0,2}) (?:(?:will|also|each) )*(?:gets?|receives?|takes?|(?:is|be) (?:allocated|given|assigned|funded)(?: at| with)?|at) $";
    /// The label of a list's item, from the start of its line or the comma before it.
    LABEL = r"^[ |#・•●■◆0-9.)-]*(?:[、,/] ?)?([^:|、,]{2,40}?) ?[:|・—–-][ :|・]*$|[、,] ?([^:|、,]{2,40}?) ?: ?$";
    /// Without a colon, only a few words are a label, and only if the item ends with its amount.
    BARE_LABEL = r"(?:^[ |#・•●■◆0-9.)-]*|[、,/] ?)(?:and )?((?:[^ :|、,]+ ){0,2}[^ :|、,]*[^ :|、,ぁ-ん]) ?$";
    NO_LABEL = r"\b(?:to|at|of|by|with|for|from|is|are)$|^(?:but|which|who)\b";
    ENDS_ITEM = r"^ ?(?:$|[、,/|]|[をとで]|[을를과]|으로|입니다|and\b)";
    SUMMING_UP = r"まとめ|結論|総括|合計|概要|方針|요약|결론|합계|정리|개요|\b(?:summary|conclusion|total|overview|notes?|rationale|outlook)\b";
    HEADING = r"^ ?(?:#+|[■◆●【]|\d[.)]) ?[0-9. ]*([^:、,。@]{2,40}?)】? *$";
    RECIPIENT_AFTER = r"^(?:ずつ)?[をは]、?([^、,。]{1,20}?[^、,。ぁ-ん])(?:に|へ|として)|^[을를은는] ([^,.]{2,24}?)(?:에|으로|로) |",
        r"^ (?:(?:is|are|will|be|go|goes|going|allocated|reserved|earmarked|set|aside|each) )*(?:to|into|for|on|towards?) (?:(?:the|an?|our|new) )*(\w+(?: \w+){0,2})";
    /// What stands where a recipient would, and is none.
    NO_RECIPIENT = r"@|^(?:予算|配分|金額|費用|額|今|[本当](?:施策|案件|計画|件|年|期|面|社|プラン|キャンペーン|プロジェクト)$|期間|年間|中心|以下|次|最後|重点|集中|均等|優先|段階|예산|배정|배분|금액|비용|여기|이를|남[는은]|이번|올해|우선|기간|중심|다음|마지막|집중)|",
        r"(?:予算|配分額?|金額|案件|計画|施策全体|期|的|[0-9][年月日]|結果|予定|예산|금액|적|기간|계획|결과)$|", PERIOD,
        r"|^(?:and |so |but )?(?:it|its|we|they|them|this|that|these|those|which|all|each|budget|allocation|amount|spend|funding|cost|investment|plan|campaign|year|quarter|month|period|now|\d+)\b";
    /// A word that makes a name into another: 動画広告ライト, Video Plus.
    EXTENDS_NAME = r"^(?:[ァ-ヶー]{2,}|[a-z]{2,}| (?:plus|pro|lite|premium|max|basic|advanced)\b| ?(?:프리미엄|플러스|라이트|프로))";
    PRECEDES_NAME = r"(?:[ァ-ヶー]{2}|[a-z]{2})$";

    MONEY_COLUMN = BUDGET, r"|額|費|円|원|액|[$¥₩]|usd|jpy|krw|合計|합계|total";
    /// A line above a table that gives the unit of all its amounts.
    CAPTION = r"単位|단위|\b(?:figures|amounts) in\b";
    COLUMN_UNIT = r"(百万|千万|万|千|億|백만|천만|만|천|억) ?[円원]|[$( ](k|m|thousand|million)s?\b";
}
