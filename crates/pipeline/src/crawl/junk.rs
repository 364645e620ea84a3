//! Detects junk in replies: meaningless names, and text that is not one whole sentence.

mod cultures;

pub use cultures::groups_named;
use folkways_core::Reason;
use folkways_core::text::lowercase_words;

const MAX_NAME_WORDS: usize = 8;
const MAX_NAME_BYTES: usize = 200;
const MAX_SUBJECT_WORDS: usize = 5;
const MAX_BYTES_PER_WORD: usize = 40;
/// The fewest letters that make more than one word in an unspaced script: for ideographs and kana, and for alphabets.
const MIN_UNSPACED: [usize; 2] = [3, 8];

/// A concept made of these alone is not worth a question.
const EMPTY_CONCEPTS: &str = "a and aspect aspects behavior behaviour belief beliefs concept concepts cultural culture \
    cultures custom customs daily difference differences everyday example general life misc miscellaneous n none norm norms \
    null of other others people practice practices social society string the thing things topic tradition traditional \
    traditions unknown value values various";
const PLACEHOLDERS: &str = "a concept n na none null string unknown";
/// No sentence ends on one of these.
const DANGLING: &str = "a although an and because but or the their whereas which";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_no_name(name: &str) -> bool {
    name.len() > MAX_NAME_BYTES || name.split(' ').count() > MAX_NAME_WORDS || !name.contains(char::is_alphabetic)
}

pub fn is_bad_concept(name: &str) -> bool {
    is_no_name(name) || lowercase_words(name).iter().all(|word| listed(PLACEHOLDERS, word))
}

/// Whether a name that passed the filter is also worth asking about.
pub fn is_worth_asking(name: &str) -> bool {
    let words = lowercase_words(name);
    words.len() <= MAX_SUBJECT_WORDS
        && name.chars().count() > 1
        && !name.contains(['{', '}', '[', ']', '<', '>', ':', '?', '=', '|', '_', '\\'])
        && !words.iter().all(|word| listed(EMPTY_CONCEPTS, word))
}

/// Why `text`, which is on one line, is not an acceptable sentence.
pub fn sentence_fault(text: &str, max_words: usize) -> Option<Reason> {
    let words: Vec<&str> = text.split(' ').filter(|word| word.contains(char::is_alphanumeric)).collect();
    let unquoted = text.trim_end_matches(['"', '\'', '”', '’', ')', '」', '』', '）']);
    let breaks_off = unquoted.ends_with([',', ':', ';', '-', '–', '—', '…', '(', '，', '、', '：', '；', '（'])
        || unquoted.ends_with("...");
    let dangles = words.last().is_some_and(|word| listed(DANGLING, word.trim_end_matches('.')));
    if words.len() < 2 && !runs_words_together(text) || breaks_off || dangles || text.ends_with(['?', '？', '؟']) {
        return Some(Reason::Fragment);
    }
    let goes_on = |(at, stop): (usize, &str)| text[at + stop.len()..].trim_start().starts_with(char::is_alphanumeric);
    if text.match_indices(['。', '！', '？']).any(goes_on)
        || words.windows(2).any(|pair| ends_sentence(pair[0]) && pair[1].starts_with(char::is_uppercase))
    {
        return Some(Reason::SeveralSentences);
    }
    (words.len() > max_words || text.len() / MAX_BYTES_PER_WORD > max_words).then_some(Reason::TooLong)
}

/// Whether `text` has several words in a script that puts no spaces between them.
fn runs_words_together(text: &str) -> bool {
    let is_ideograph =
        |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}');
    // Thai, Lao, Tibetan, Burmese and Khmer.
    let is_letter = |c: char| matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    text.matches(is_ideograph).count() >= MIN_UNSPACED[0] || text.matches(is_letter).count() >= MIN_UNSPACED[1]
}

/// Whether `word` ends a sentence. "St.", "Mrs." and "U.S." do not.
fn ends_sentence(word: &str) -> bool {
    match word.strip_suffix('.') {
        Some(stem) => {
            !(stem.contains('.')
                || stem.starts_with(char::is_uppercase) && stem.chars().count() <= 3
                || listed("etc vs", stem))
        }
        None => word.ends_with(['!', '?']) && !word.starts_with(['"', '\'', '“', '‘']),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_without_spaces_has_sentences_too() {
        for text in
            ["春节时长辈给孩子发红包。", "家に入る前に靴を脱ぐ。", "คนไทยถอดรองเท้าก่อนเข้าบ้าน", "主人说「请慢用。」"]
        {
            assert_eq!(sentence_fault(text, 25), None, "{text}");
        }
        for text in ["红包", "ไหว้", "客人进门以后，", "要给小费吗？"] {
            assert_eq!(sentence_fault(text, 25), Some(Reason::Fragment), "{text}");
        }
        assert_eq!(sentence_fault("客人带茶。主人泡茶。", 25), Some(Reason::SeveralSentences));
    }

    #[test]
    fn a_sentence_is_whole_single_and_short() {
        let fault = |text| sentence_fault(text, 12);
        assert_eq!(fault("Not customary"), None);
        assert_eq!(fault("On St. Patrick's Day, U.S. Catholics wear green."), None);
        assert_eq!(fault("Hosts ask \"Have you eaten?\""), None);
        for text in ["Rude.", "Guests bring flowers and", "Guests bring wine,", "Is it polite?", "Guests bring..."] {
            assert_eq!(fault(text), Some(Reason::Fragment), "{text}");
        }
        assert_eq!(fault("Guests bring wine. Hosts open it."), Some(Reason::SeveralSentences));
        assert_eq!(
            fault("One two three four five six seven eight nine ten eleven twelve thirteen."),
            Some(Reason::TooLong)
        );
    }

    #[test]
    fn empty_names_are_not_worth_asking() {
        assert!(is_worth_asking("wedding traditions") && is_worth_asking("tea"));
        assert!(
            !is_worth_asking("cultural norms")
                && !is_worth_asking("concept_1")
                && !is_worth_asking("how people greet one another at work")
        );
    }
}
